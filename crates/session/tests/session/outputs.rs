//! Outputs beside other people's files.

use std::fs::{self, Permissions};
use std::io::Write;
use std::os::unix::fs::PermissionsExt;
use std::path::Path;

use halscope_session::{Error, OutputFile, OutputFolder};
use halscope_testkit::Folder;

use crate::open;

fn mode(path: impl AsRef<Path>) -> u32 {
    fs::metadata(path).unwrap().permissions().mode() & 0o777
}

fn stage(path: &Path, replace: bool, names: &[&str]) -> OutputFolder {
    let mut folder = OutputFolder::create(path, replace, &[]).unwrap();
    for name in names {
        folder.add(name, |file| file.write_all(b"new")).unwrap();
    }
    folder
}

#[test]
fn work_in_progress_is_private_and_a_new_file_has_the_usual_mode() {
    let root = Folder::default();
    let file = OutputFile::create(&root.join("file"), false, &[]).unwrap();
    let folder = stage(&root.join("folder"), false, &["a"]);
    let staged = Vec::from_iter(root.names().iter().map(|name| mode(root.join(name))));
    assert_eq!(staged, [0o700; 2]);

    file.commit().unwrap();
    folder.commit().unwrap();
    assert_eq!(root.names(), ["file", "folder"]);
    let usual = mode(root.write("usual", ""));
    assert_eq!(mode(root.join("file")), usual);
    assert_eq!(mode(root.join("folder/a")), usual);
}

#[test]
fn a_replaced_file_keeps_its_mode() {
    let root = Folder::default();
    let paths = ["a", "b"].map(|name| root.write(name, "old"));
    for path in &paths {
        fs::set_permissions(path, Permissions::from_mode(0o640)).unwrap();
    }
    let mut file = OutputFile::create(&paths[0], true, &[]).unwrap();
    file.write_all(b"new").unwrap();
    file.commit().unwrap();
    stage(root.path(), true, &["b"]).commit().unwrap();
    for path in &paths {
        assert_eq!(
            (mode(path), fs::read(path).unwrap()),
            (0o640, b"new".into())
        );
    }
}

#[test]
fn a_file_that_appears_meanwhile_stays_and_nothing_else_arrives() {
    let root = Folder::default();
    let file = OutputFile::create(&root.join("c"), false, &[]).unwrap();
    let folder = stage(root.path(), false, &["a", "b", "c", "d/e", "f"]);
    let theirs = root.write("c", "theirs");
    assert!(matches!(file.commit(), Err(Error::OutputExists(_))));
    assert!(matches!(folder.commit(), Err(Error::OutputExists(_))));
    assert_eq!(root.names(), ["c"]);
    assert_eq!(fs::read(theirs).unwrap(), b"theirs");
}

#[test]
fn a_commit_that_fails_puts_back_what_it_replaced() {
    let root = Folder::default();
    let names = ["a", "b", "c", "d", "e", "f"];
    let folder = stage(root.path(), true, &names);
    let old = ["a", "b", "d", "e", "f"].map(|name| root.write(name, "old"));
    fs::create_dir(root.join("c")).unwrap();
    assert!(matches!(folder.commit(), Err(Error::OutputIsDirectory(_))));
    assert_eq!(root.names(), names);
    assert!(old.iter().all(|path| fs::read(path).unwrap() == b"old"));
}

#[test]
fn a_compressed_capture_is_never_on_disk_uncompressed() {
    let (root, zeros) = (Folder::default(), vec![0; 4 << 20]);
    let path = root.join("out.zst");
    let session = open("captures/mlp.ireereplay");
    let mut file = session.create_capture(&path, false, &[]).unwrap();
    file.write_all(&zeros).unwrap();
    file.flush().unwrap();
    let staged = fs::read_dir(root.join(&root.names()[0])).unwrap();
    let staged: u64 = staged.map(|it| it.unwrap().metadata().unwrap().len()).sum();
    assert!(staged < 4096, "{staged}");
    file.commit().unwrap();
    assert!(zstd::decode_all(&*fs::read(path).unwrap()).unwrap() == zeros);
}
