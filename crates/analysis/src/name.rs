//! The running numbers in kernels' names, which change when a model is recompiled.

use std::borrow::Cow;

/// The words after which the compiler puts a running number.
const COUNTED: [&str; 3] = ["_dispatch_", "_encoding_", "_initializer_"];

/// A kernel's name without the numbers that change when a dispatch is added before it:
/// `main_dispatch_7_matmul_4x8x32_f32` becomes `main_dispatch_matmul_4x8x32_f32`.
///
/// Several kernels of one program may be left with the same name.
pub fn unnumbered(name: &str) -> Cow<'_, str> {
    let mut name = Cow::Borrowed(name);
    for word in COUNTED {
        let Some(start) = name.find(word).map(|at| at + word.len()) else {
            continue;
        };
        let end = start + name[start..].bytes().take_while(u8::is_ascii_digit).count();
        if end > start && matches!(name.as_bytes().get(end), None | Some(b'_')) {
            name.to_mut().replace_range(start - 1..end, "");
        }
    }
    name
}

/// `main_dispatch_7` of `main_dispatch_7_matmul_4x8x32_f32`.
pub(crate) fn numbered_stem(name: &str) -> Option<&str> {
    let word = ["_dispatch_", "_encoding_"].into_iter();
    let start = word.filter_map(|w| Some(name.find(w)? + w.len())).min()?;
    let digits = name[start..].bytes().take_while(u8::is_ascii_digit).count();
    (digits > 0).then(|| &name[..start + digits])
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_running_numbers_go() {
        for (name, expected) in [
            ("f_dispatch_12_matmul_4x8_f32", "f_dispatch_matmul_4x8_f32"),
            ("main_dispatch_0", "main_dispatch"),
            ("_encoding_2_encode_8xf32", "_encoding_encode_8xf32"),
            ("_initializer_3_dispatch_0_x", "_initializer_dispatch_x"),
            ("f_dispatch_1_a_dispatch_b", "f_dispatch_a_dispatch_b"),
            ("my_dispatch_4x4", "my_dispatch_4x4"),
            ("layer_2", "layer_2"),
        ] {
            assert_eq!(unnumbered(name), expected);
        }
    }
}
