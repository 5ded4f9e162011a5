//! Text for agents: the data fence, the stable prefix and the boot packet.
