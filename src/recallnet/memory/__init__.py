"""The trigger memory, and the network that it is the fixed point of."""
