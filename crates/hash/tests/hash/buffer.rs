use halscope_hash::{Backend, Hasher};

#[test]
fn buffers_are_zeroed_aligned_and_of_the_length_asked_for() {
    let hasher = Hasher::new(Backend::Cpu).unwrap();
    for len in [0, 1, 4096, 65_537] {
        let buffer = hasher.allocate(len).unwrap();
        assert_eq!(*buffer, vec![0; len]);
        assert_eq!(buffer.address(), buffer.as_ptr().addr());
        assert_eq!(buffer.address() % 4096, 0);
    }
}

#[cfg(target_os = "linux")]
#[test]
fn another_process_reaches_the_same_pages_but_cannot_resize_them() {
    use std::process::{self, Command};

    let mut buffer = Hasher::new(Backend::Cpu).unwrap().allocate(10).unwrap();
    buffer[..5].copy_from_slice(b"hello");
    let halscope_hash::Handle::Memfd(fd) = buffer.handle() else {
        panic!("{buffer:?} is no memfd");
    };
    let shell = |script| {
        let path = format!("/proc/{}/fd/{fd}", process::id());
        Command::new("sh")
            .args(["-c", script, &path])
            .output()
            .unwrap()
    };
    assert_eq!(shell("head -c 5 $0; printf HELLO 1<>$0").stdout, b"hello");
    assert!(!shell(": >$0").status.success());
    assert_eq!(&buffer[..5], b"HELLO");
}

#[cfg(target_os = "macos")]
#[test]
fn the_id_finds_the_surface() {
    let buffer = Hasher::new(Backend::Cpu)
        .unwrap()
        .allocate(100_000)
        .unwrap();
    let halscope_hash::Handle::IoSurface(id) = buffer.handle() else {
        panic!("{buffer:?} is no IOSurface");
    };
    let surface = objc2_io_surface::IOSurfaceRef::lookup(id).unwrap();
    assert!(surface.alloc_size() >= buffer.len());
}
