#include "agent/delivery.h"

#include <malloc.h>
#include <string.h>

#include "base/background.h"
#include "base/log.h"

enum {
    /* Rides out a disk that stalls for some intervals, and bounds the memory if it hangs. */
    QUEUE_LIMIT = 4
};

static void free_profile(struct pv_profile *profile)
{
    pv_profile_release(profile);
    free(profile);
}

static struct pv_profile *take_oldest(struct pv_delivery *delivery)
{
    struct pv_profile **queue = delivery->queue.items, *oldest = queue[0];
    delivery->queue.count--;
    for (size_t i = 0; i < delivery->queue.count; i++)
        queue[i] = queue[i + 1];
    return oldest;
}

/* NULL once there will be no more. */
static struct pv_profile *await_profile(struct pv_delivery *delivery)
{
    pthread_mutex_lock(&delivery->lock);
    while (delivery->queue.count == 0 && !delivery->should_stop)
        pthread_cond_wait(&delivery->has_news, &delivery->lock);
    struct pv_profile *profile = delivery->queue.count ? take_oldest(delivery) : NULL;
    pthread_mutex_unlock(&delivery->lock);
    return profile;
}

/* A failure that lasts is logged when it begins, and when it ends. */
static void offer(struct pv_delivery *delivery, struct pv_consumer *consumer,
                  const struct pv_profile *profile)
{
    PV_AUTO_PTR(pv_error) error = consumer->take(consumer->context, profile);
    delivery->counters->write_failures += error != NULL;
    if (error && !consumer->is_failing)
        pv_log_note("%s%s%s", error->message, error->remedy ? "; " : "", error->remedy ?: "");
    else if (error)
        pv_log_detail("%s", error->message);
    else if (consumer->is_failing)
        pv_log_note("profiles are being written again");
    consumer->is_failing = error != NULL;
}

static void *deliver(void *context)
{
    struct pv_delivery *delivery = context;
    for (struct pv_profile *profile; (profile = await_profile(delivery));) {
        PV_EACH (consumer, &delivery->consumers)
            offer(delivery, consumer, profile);
        free_profile(profile);
        /* Else the largest interval would set the agent's size for good. */
        malloc_trim(0);
    }
    return NULL;
}

struct pv_error *pv_delivery_start(struct pv_delivery *delivery)
{
    delivery->lock = (pthread_mutex_t)PTHREAD_MUTEX_INITIALIZER;
    delivery->has_news = (pthread_cond_t)PTHREAD_COND_INITIALIZER;
    delivery->is_running = pv_background_start(&delivery->thread, deliver, delivery);
    return delivery->is_running ? NULL : pv_error_new(PV_FAILED, "cannot start a thread");
}

void pv_delivery_add(struct pv_delivery *delivery, struct pv_profile *profile)
{
    pthread_mutex_lock(&delivery->lock);
    struct pv_profile *dropped =
        delivery->queue.count == QUEUE_LIMIT ? take_oldest(delivery) : NULL;
    PV_PUSH(&delivery->queue, profile);
    pthread_mutex_unlock(&delivery->lock);
    pthread_cond_signal(&delivery->has_news);
    if (!dropped)
        return;
    free_profile(dropped);
    if (delivery->counters->dropped_intervals++ == 0)
        pv_log_note("dropping intervals, as they come faster than they can be written");
}

bool pv_delivery_finish(struct pv_delivery *delivery)
{
    if (delivery->is_running) {
        pthread_mutex_lock(&delivery->lock);
        delivery->should_stop = true;
        pthread_mutex_unlock(&delivery->lock);
        pthread_cond_signal(&delivery->has_news);
        pthread_join(delivery->thread, NULL);
        delivery->is_running = false;
    }
    PV_EACH (consumer, &delivery->consumers)
        if (consumer->is_failing)
            return false;
    return true;
}

void pv_delivery_release(struct pv_delivery *delivery)
{
    pv_delivery_finish(delivery);
    PV_ARRAY_RELEASE(&delivery->consumers);
    PV_ARRAY_RELEASE(&delivery->queue);
}
