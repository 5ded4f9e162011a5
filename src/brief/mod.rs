//! Text for agents: the data fence, the stable prefix and the boot packet.
//!
//! Text is handled as the WTF-8 bytes of [`Text`](crate::text::Text), so lone surrogates come out as they went in.

pub mod boot;
pub mod fence;
mod lines;
pub mod plan;
pub mod prefix;
