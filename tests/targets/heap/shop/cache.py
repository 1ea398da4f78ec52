SESSIONS = {}


def fill(count):
    for number in range(1000, 1000 + count):
        SESSIONS[f"session of user {number}"] = bytes(1000)
