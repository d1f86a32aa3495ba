//! The record in which a capture stores the compiler's IR.

use halscope_rewrite::StoredIr;

/// Reads the record's payload. What is read must be written and read back unchanged.
pub fn stored_ir(data: &[u8]) -> bool {
    match StoredIr::decode(data) {
        Ok(ir) => {
            assert_eq!(StoredIr::decode(&ir.encode().unwrap()), Ok(ir));
            true
        }
        Err(error) => {
            assert!(!error.to_string().is_empty());
            false
        }
    }
}
