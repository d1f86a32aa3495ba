//! Array files, and the small languages of flags.

use halscope_analysis::{Indices, KernelGlob};
use halscope_artifact::search::{Matches, Pattern};
use halscope_tensor::{DType, ShapedType, Stats, arrays, irpa, npy};

/// An array file, of which a `.npy` must survive being written again; or else a type, pattern or
/// selector.
pub fn tensor(data: &[u8]) -> bool {
    for array in arrays::list(data).unwrap_or_default() {
        let mut len = 0;
        if array.pieces(|piece| len += piece.len() as u64).is_ok() {
            assert_eq!(len, array.byte_len());
        }
    }
    assert!(irpa::index(data).unwrap_or_default().len() <= data.len());
    match (npy::read(data), str::from_utf8(data)) {
        (Ok(array), _) => {
            let stats = Stats::of_tensor(&array.ty, &array.data);
            assert_eq!(stats.count, array.ty.count());
            let mut file = Vec::new();
            if npy::write(&mut file, &array.ty, &array.data).is_ok() {
                let again = npy::read(&file).unwrap();
                assert_eq!(again.ty.shape(), array.ty.shape());
                assert!(again.data == array.data || again.ty != array.ty);
            }
        }
        (Err(_), Ok(text)) => flag(text),
        (Err(error), Err(_)) => drop(error.to_string()),
    }
    true
}

fn flag(text: &str) {
    if let Ok(ty) = text.parse::<ShapedType>() {
        assert_eq!(
            ty.to_string().parse::<ShapedType>().ok().as_ref(),
            Some(&ty)
        );
        if let Some(bytes) = text.as_bytes().repeat(8).get(..ty.byte_len() as usize) {
            Stats::of_tensor(&ty, bytes);
            drop(npy::write(&mut Vec::new(), &ty, bytes));
        }
    }
    for dtype in DType::ALL {
        dtype.encode(text);
    }
    if let Ok(pattern) = text.parse::<Pattern>() {
        let haystack = pattern.bytes().repeat(2);
        let matches = Matches::find(&haystack, 0..haystack.len(), pattern, &|_| {});
        assert!(matches.count() >= 2);
    }
    drop((text.parse::<Indices>(), text.parse::<KernelGlob>()));
}
