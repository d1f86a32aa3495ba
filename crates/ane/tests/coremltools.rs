//! The check against coremltools, on seeded random programs and on mutations of them.
//!
//! `HALSCOPE_SWEEP="SEED COUNT"` runs a larger sweep than the usual one.

use std::collections::BTreeSet;
use std::path::Path;

use halscope_ane::check::{Checker, Class, Code, Finding, Report};
use halscope_testkit::{Folder, Program, root, tool};

fn python(script: &str) -> Program {
    Program::new(tool("python"))
        .arg("-B")
        .arg(root().join(script))
}

fn check(mil: &str) -> Report {
    Checker::default()
        .file(Path::new("model.mil"), mil.as_bytes())
        .unwrap()
}

fn invalid(report: &Report) -> impl Iterator<Item = &Finding> {
    report
        .findings
        .iter()
        .filter(|it| it.class == Class::Invalid)
}

#[test]
#[ignore = "needs coremltools"]
fn the_tables_are_those_of_the_pinned_coremltools() {
    python("scripts/coreml_tables.py").arg("--check").exits(0);
}

#[test]
#[ignore = "needs coremltools"]
fn verdicts_and_types_agree_with_coremltools() {
    let sweep = std::env::var("HALSCOPE_SWEEP").unwrap_or("1 300".into());
    let packages = Folder::default();
    let script = python("crates/ane/tests/programs.py").args(sweep.split(' '));
    let cases = script.arg(packages.path()).exits(0).json_lines();

    let (mut disagreements, mut inferred) = (Vec::new(), BTreeSet::new());
    let (mut refused, mut stricter, mut mutants) = (0, 0, 0);
    for case in &cases {
        let [kind, mil, ty, result] =
            ["kind", "mil", "type", "result"].map(|key| case[key].as_str().unwrap());
        disagreements.extend(invalid(&check(mil)).map(|it| format!("{}\n{mil}", it.message)));

        // The message for a wrong declaration spells the inferred type out.
        let wrong = check(&mil.replace(&format!("{ty} {result}"), &format!("string {result}")));
        match invalid(&wrong).next() {
            Some(it) if it.message.ends_with(&format!("gives {ty}")) => _ = inferred.insert(kind),
            // Where an extent is not fixed, either side may know more than the other.
            _ if mil.contains('?') => {}
            found => disagreements.push(format!(
                "not {ty}: {:?}\n{mil}",
                found.map(|it| &it.message)
            )),
        }

        for mutant in case["mutants"].as_array().unwrap() {
            let mil = mutant["mil"].as_str().unwrap();
            let report = check(mil);
            // An invalid mutant declares the results of its original, which proves nothing.
            let cause = invalid(&report).find(|it| it.code != Code::WrongResultType);
            mutants += 1;
            match (mutant["error"].as_str(), invalid(&report).next()) {
                (Some(_), _) if cause.is_some() => refused += 1,
                (Some(error), _) => disagreements.push(format!("missed {error}\n{mil}")),
                // coremltools lets through much that cannot be computed: an axis that does not exist,
                // a stride of 0, a slice past the end. Such cases are counted, and must stay few.
                (None, Some(finding)) if finding.code == Code::BadArgument => stricter += 1,
                (None, Some(finding)) => disagreements.push(format!("{}\n{mil}", finding.message)),
                (None, None) => {}
            }
        }
    }
    for name in packages.names() {
        let report = Checker::default().folder(&packages.join(&name)).unwrap();
        disagreements.extend(invalid(&report).map(|it| format!("{name}: {}", it.message)));
    }

    println!(
        "{} programs of {} operations, {} packages, {mutants} mutants: both refuse {refused}, only the check {stricter}",
        cases.len(),
        inferred.len(),
        packages.names().len(),
    );
    assert!(disagreements.is_empty(), "{}", disagreements.join("\n\n"));
    assert!(stricter < mutants / 25);
    assert!(inferred.len() >= 100 && refused > mutants / 4 && packages.names().len() >= 10);
}
