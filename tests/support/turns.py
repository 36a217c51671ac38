"""Playing turns with several frame-level clients."""


def play_turns(turn_count, *clients):
    """Answer the next `turn_count` turns of each of `clients`, which share a game."""
    for _ in range(turn_count):
        for client in clients:
            client.answer_turn(client.expect_frame("turn"))
