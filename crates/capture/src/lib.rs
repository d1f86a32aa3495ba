//! Reads, writes and dumps IREE's `.ireereplay` captures.
