//! The iterator over steps.

use std::thread;

use halscope_session::{Error, OpenOptions, Session, Steps, StepsOptions};
use halscope_testkit::Folder;
use halscope_testkit::capture::Builder;

use crate::open;

const _: () = {
    const fn crosses_threads<T: Send + Sync + 'static>() {}
    crosses_threads::<(Session, Steps, Error)>();
};

#[test]
fn the_iterator_outlives_its_session_on_another_thread() {
    let (session, options) = (open("captures/mlp.ireereplay"), StepsOptions::default());
    let mut pushed = Vec::new();
    let keep = |step| {
        pushed.push(step);
        Ok::<_, Error>(())
    };
    session.for_each_step(&options, keep).unwrap();
    let (mut steps, info) = (session.steps(&options).unwrap(), session.info().unwrap());
    drop(session);

    let pull = move || (Vec::from_iter(&mut steps), steps.summary().cloned());
    let (pulled, summary) = thread::spawn(pull).join().unwrap();
    assert_eq!(pulled, pushed);
    assert_eq!(pulled.len() as u64, info.steps);
    assert_eq!(summary.unwrap().dispatches, info.dispatches);
}

#[test]
fn many_batches_arrive_in_order_and_can_be_abandoned() {
    const STEPS: u64 = 2000;
    let mut builder = Builder::default();
    (0..STEPS).for_each(|_| _ = builder.allocate(16));
    let folder = Folder::default();
    let path = folder.write("many", builder.finish());
    let session = Session::open(path, &OpenOptions::default()).unwrap();
    let steps = || session.steps(&StepsOptions::default()).unwrap();

    assert!(steps().map(|step| step.index).eq(0..STEPS));
    let mut abandoned = steps();
    assert_eq!(abandoned.nth(3).unwrap().index, 3);
    assert!(abandoned.summary().is_none());
}
