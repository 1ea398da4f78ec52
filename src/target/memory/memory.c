#include "target/memory/memory.h"

#include <errno.h>
#include <sys/uio.h>

#include "target/core/core.h"
#include "target/fs/network_mounts.h"
#include "target/memory/passive.h"

/* Within the kernel's limit of 1024, and small enough for the stack. */
enum {
    PIECES_PER_CALL = 256
};

static ssize_t read_one_by_one(const struct pv_process *process, const struct iovec *local,
                               const struct iovec *remote, size_t count)
{
    size_t done = 0;
    for (size_t i = 0; i < count; i++) {
        pv_address address = (pv_address)remote[i].iov_base;
        size_t got =
            process->passive
                ? pv_passive_read(process->passive, address, local[i].iov_base, local[i].iov_len)
                : pv_core_read(process->core, address, local[i].iov_base, local[i].iov_len);
        done += got;
        if (got < local[i].iov_len)
            break;
    }
    return (ssize_t)done;
}

static ssize_t read_vectors(struct pv_process *process, const struct iovec *local,
                            const struct iovec *remote, size_t count)
{
    if (process->core || process->passive)
        return read_one_by_one(process, local, remote, count);
    ssize_t got = pv_network_mounts_read_memory(process, local, remote, count);
    if (got < 0 && errno == ESRCH) {
        if (pv_process_find_reader(process))
            return pv_network_mounts_read_memory(process, local, remote, count);
        errno = ESRCH;
    }
    return got;
}

size_t pv_memory_read_some(struct pv_process *process, pv_address address, void *out, size_t size)
{
    struct iovec local = {out, size};
    struct iovec remote = {(void *)address, size};
    ssize_t got = read_vectors(process, &local, &remote, 1);
    if (got >= 0)
        errno = EFAULT;
    return got < 0 ? 0 : (size_t)got;
}

bool pv_memory_read(struct pv_process *process, pv_address address, void *out, size_t size)
{
    return pv_memory_read_some(process, address, out, size) == size;
}

pv_address pv_memory_pointer(struct pv_process *process, pv_address address)
{
    pv_address pointer = 0;
    return PV_MEMORY_GET(process, address, &pointer) ? pointer : 0;
}

/* Returns how many pieces were dealt with: the kernel gives up at the first hole. */
static size_t read_until_hole(struct pv_process *process, struct pv_piece *pieces, size_t count)
{
    struct iovec local[PIECES_PER_CALL];
    struct iovec remote[PIECES_PER_CALL];
    size_t batch = PV_MIN(count, (size_t)PIECES_PER_CALL);
    if (batch == 0)
        return 0;
    for (size_t i = 0; i < batch; i++) {
        local[i] = (struct iovec){pieces[i].out, pieces[i].size};
        remote[i] = (struct iovec){(void *)pieces[i].address, pieces[i].size};
    }
    ssize_t got = read_vectors(process, local, remote, batch);
    if (got < 0 && errno != EFAULT)
        return count;
    size_t left = got < 0 ? 0 : (size_t)got;
    for (size_t i = 0; i < batch; i++) {
        pieces[i].copied = PV_MIN(left, pieces[i].size);
        if (left < pieces[i].size)
            return i + 1;
        left -= pieces[i].size;
    }
    return batch;
}

void pv_memory_read_pieces(struct pv_process *process, struct pv_piece *pieces, size_t count)
{
    for (size_t i = 0; i < count; i++)
        pieces[i].copied = 0;
    for (size_t done = 0; done < count;)
        done += read_until_hole(process, pieces + done, count - done);
}
