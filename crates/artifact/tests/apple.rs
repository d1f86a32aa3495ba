//! Apple's formats under truncation and mutation.

use std::fs;

use halscope_artifact::{Artifact, FieldMap, Folder, Location, Severity};
use halscope_testkit::hwx::{Hwx, Port};
use halscope_testkit::{damaged, testdata};

const MODEL: &str = "Data/com.apple.CoreML/model.mlmodel";
const WEIGHTS: &str = "Data/com.apple.CoreML/weights/weight.bin";

/// Makes every view of an artifact, and returns whether it has an error.
fn exercise(artifact: &Artifact<'_>) -> bool {
    drop((artifact.summary(), artifact.json()));
    for part in artifact.parts() {
        part.write_to(&mut std::io::sink()).unwrap();
    }
    artifact
        .findings
        .iter()
        .any(|finding| finding.severity == Severity::Error)
}

/// A file that is cut short anywhere before its last byte that matters must say so.
fn survives_damage(name: &str, file: &[u8]) {
    assert!(!exercise(&Artifact::parse(file).unwrap()), "{name}");
    for copy in damaged(file) {
        let Some(artifact) = Artifact::parse(&copy) else {
            continue;
        };
        let has_error = exercise(&artifact);
        drop(FieldMap::new(&artifact.fields, copy.len()));
        for finding in artifact
            .findings
            .iter()
            .filter(|finding| finding.severity == Severity::Error)
        {
            match finding.location {
                Location::Offset(offset) => assert!(offset <= copy.len(), "{name}: {finding}"),
                Location::Text { .. } => {}
                Location::Whole => panic!("{name}: no location for: {finding}"),
            }
        }
        // A protobuf that ends between two fields is whole, and so is XML that lacks only its last tag.
        let may_pass =
            artifact.format == "mlmodel" || copy.len() + "</plist>\n".len() + 1 >= file.len();
        assert!(has_error || may_pass, "{name}, cut to {} bytes", copy.len());
    }
}

#[test]
fn damaged_programs_give_located_errors() {
    for (compiler, subtype) in [(4, 4), (5, 4), (9, 4), (9, 5), (9, 10)] {
        let mut hwx = Hwx {
            subtype,
            ..Hwx::sum(compiler, [1, 2, 3, 4])
        };
        hwx.inputs.push(Port::new("w", [1, 2, 3, 4]));
        survives_damage(
            &format!("compiler {compiler}, subtype {subtype}"),
            &hwx.build().bytes,
        );
    }
}

#[test]
fn damaged_weights_and_sources_give_located_errors() {
    let package =
        ["Manifest.json", MODEL].map(|member| format!("coreml/matmul.mlpackage/{member}"));
    for name in [
        "ane/syntax.mil",
        "ane/net.plist",
        "coreml/all_dtypes.bin",
        &package[0],
        &package[1],
    ] {
        survives_damage(name, &fs::read(testdata(name)).unwrap());
    }
    let espresso = [
        [3_u64, 0, 8, 1, 4, 2, 40].map(u64::to_le_bytes).concat(),
        vec![1; 52],
    ]
    .concat();
    survives_damage("Espresso weights", &espresso);
}

#[test]
fn a_package_with_a_damaged_member_is_still_read() {
    let copy = halscope_testkit::Folder::default();
    let members = ["Manifest.json", MODEL, WEIGHTS].map(|name| {
        (
            name,
            fs::read(testdata("coreml/matmul.mlpackage").join(name)).unwrap(),
        )
    });
    for (name, sound) in &members {
        copy.write(name, sound);
    }
    for (name, sound) in &members {
        let has_error = |bytes: &Vec<u8>| {
            copy.write(name, bytes);
            exercise(&Artifact::parse_bundle(&Folder::new(copy.path())).unwrap())
        };
        assert!(
            damaged(sound).take(60).filter(has_error).count() > 0,
            "{name}"
        );
        assert!(!has_error(sound));
    }
}

mod with_corpus {
    use halscope_testkit::{corpus, files_in};

    use super::*;

    #[test]
    #[ignore = "needs HALSCOPE_CORPUS"]
    fn damaged_real_programs_give_located_errors() {
        for path in files_in(corpus("apple/tinygrad/history"), ".hwx") {
            survives_damage(&path.to_string_lossy(), &fs::read(&path).unwrap());
        }
    }
}
