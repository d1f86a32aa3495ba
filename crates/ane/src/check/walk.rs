//! Goes through a program once: binds its names, and applies every rule to each operation.

use std::collections::{BTreeMap, HashSet};
use std::rc::Rc;

use halscope_artifact::apple::mil::{
    self, Binding, Block, Form, Operation, Program, Value, Variable,
};

use super::call::{Argument, Call, Operand, Stop, defines_constant};
use super::literal::{self, Weights};
use super::range::Ranges;
use super::scopes::Scopes;
use super::signature::{self, Signature};
use super::spelling::short;
use super::tensor::{self, Kind};
use super::{Class, Code, Fault, Target, declared, infer, placement};

/// How many unknown names get a search for the nearest spelling, which looks at every known name.
const MAX_SUGGESTIONS: usize = 20;

/// What was found in a program. Its places are still indices, and not lines and columns.
#[derive(Default)]
pub(super) struct Walked<'a> {
    pub(super) faults: Vec<(Fault, Owner<'a>)>,
    pub(super) functions: Vec<WalkedFunction<'a>>,
}

impl Walked<'_> {
    /// Adds a fault of the program as a whole.
    pub(super) fn add(&mut self, fault: Fault) {
        self.faults.push((fault, Owner::default()));
    }
}

/// The function and the operation that a fault is in.
#[derive(Default, Clone, Copy)]
pub(super) struct Owner<'a> {
    pub(super) function: Option<&'a str>,
    pub(super) operation: Option<&'a str>,
}

/// What was counted in one function.
#[derive(Default)]
pub(super) struct WalkedFunction<'a> {
    pub(super) name: &'a str,
    pub(super) is_valid: bool,
    pub(super) operations: u64,
    pub(super) not_inferred: BTreeMap<&'a str, u64>,
    pub(super) at_run_time: Vec<RunTimeOperation<'a>>,
}

/// An operation that is computed at run time.
pub(super) struct RunTimeOperation<'a> {
    pub(super) operation: &'a Operation,
    /// The rule that keeps it off the Neural Engine, if one does.
    pub(super) kept_off_by: Option<Code>,
}

/// Where a program is to run.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) target: Target,
    /// Whether Core ML runs it, and so moves elsewhere what the Neural Engine refuses.
    pub(super) has_fallback: bool,
}

/// `is_complete` is false if a syntax error has cut the last function short.
pub(super) fn program<'a>(
    program: &'a Program,
    is_complete: bool,
    context: Context,
    weights: &mut Weights<'a>,
) -> Walked<'a> {
    let mut walked = Walked::default();
    let mut names = HashSet::new();
    let mut suggestions_left = MAX_SUGGESTIONS;
    for function in &program.functions {
        let mut walker = Walker {
            function,
            context,
            opset: None,
            weights,
            scopes: Scopes::default(),
            ranges: Ranges::default(),
            ports: HashSet::new(),
            suggestions_left: &mut suggestions_left,
            faults: &mut walked.faults,
            walked: WalkedFunction {
                name: &function.name,
                is_valid: is_complete,
                ..WalkedFunction::default()
            },
        };
        if !names.insert(&function.name) {
            let message = format!("there is a function `{}` already", short(&function.name));
            walker.report(None, Fault::new(Code::RedefinedName, function.at, message));
        }
        // The parser may have stopped before the operation set.
        if is_complete || !function.opset.is_empty() {
            walker.walk();
        }
        walked.functions.push(walker.walked);
    }
    walked
}

struct Walker<'a, 'w> {
    function: &'a mil::Function,
    context: Context,
    /// `None` if the function names one that does not exist.
    opset: Option<u8>,
    weights: &'w mut Weights<'a>,
    scopes: Scopes<'a>,
    ranges: Ranges<'a>,
    /// The names of the function's inputs and outputs.
    ports: HashSet<&'a str>,
    suggestions_left: &'w mut usize,
    faults: &'w mut Vec<(Fault, Owner<'a>)>,
    walked: WalkedFunction<'a>,
}

impl<'a> Walker<'a, '_> {
    fn report(&mut self, operation: Option<&'a str>, fault: Fault) {
        self.walked.is_valid &= fault.code.class() != Class::Invalid;
        let function = Some(self.walked.name);
        self.faults.push((
            fault,
            Owner {
                function,
                operation,
            },
        ));
    }

    /// The value of `result`, or `None` after reporting its fault.
    fn or_report<T>(&mut self, operation: Option<&'a str>, result: Result<T, Fault>) -> Option<T> {
        result.map_err(|fault| self.report(operation, fault)).ok()
    }

    fn walk(&mut self) {
        let mil::Function {
            opset, body, at, ..
        } = self.function;
        self.opset = self.or_report(None, signature::opset_version(opset, *at));
        let ports = || body.inputs.iter().chain(&body.outputs);
        self.ports = ports().map(|port| port.name.as_str()).collect();
        self.block(body);

        let mut seen = HashSet::new();
        for (index, port) in ports().enumerate() {
            let Some(operand) = self.scopes.get(&port.name) else {
                continue;
            };
            if seen.insert(&port.name) {
                let is_input = index < body.inputs.len();
                let mut faults = placement::of_port(short(&port.name), &operand, is_input);
                // Core ML compiles the program once for each shape that is listed.
                if self.context.has_fallback && port.has_enumerated_shapes() {
                    faults.retain(|fault| fault.code != Code::FlexibleShape);
                }
                for fault in faults {
                    self.report(Some(&port.name), fault);
                }
                if let Some((name, fault)) = self.ranges.overflow_of(&operand) {
                    self.report(Some(name), fault);
                }
            }
        }
    }

    /// Leaves the block's scope open.
    fn block(&mut self, block: &'a Block) {
        self.scopes.open(block);
        for input in &block.inputs {
            let operand = self.declared(input);
            self.define(input, operand);
        }
        for operation in &block.operations {
            self.operation(operation);
        }
        for output in &block.outputs {
            let found = self.look_up(&output.name, output.at);
            self.or_report(Some(&output.name), found);
        }
    }

    fn declared(&mut self, variable: &'a Variable) -> Operand<'a> {
        let Variable { name, ty, at, .. } = variable;
        (ty.as_ref())
            .and_then(|ty| self.or_report(Some(name), tensor::resolve(ty, *at)))
            .map_or_else(|| Operand::unknown(*at), |ty| Operand::new(ty, *at))
    }

    fn define(&mut self, variable: &'a Variable, operand: Operand<'a>) {
        let defined = self.scopes.define(variable, operand);
        self.or_report(Some(&variable.name), defined);
    }

    fn look_up(&mut self, name: &str, at: usize) -> Result<Rc<Operand<'a>>, Fault> {
        if let Some(operand) = self.scopes.get(name) {
            return Ok(operand);
        }
        let message = format!("`{}` is not defined", short(name));
        let fault = Fault::new(Code::UndefinedName, at, message);
        if *self.suggestions_left == 0 {
            return Err(fault);
        }
        *self.suggestions_left -= 1;
        Err(self
            .scopes
            .explain_undefined(fault, name, &self.function.body))
    }

    fn operation(&mut self, operation: &'a Operation) {
        let owner = Some(operation.name());
        self.walked.operations += 1;
        let opset = match &operation.opset {
            Some(own) => self.or_report(owner, signature::opset_version(own, operation.at)),
            None => self.opset,
        };
        let signature = opset.and_then(|opset| self.signature(operation, opset));
        let mut call = Call {
            operation,
            opset: opset.unwrap_or_default(),
            arguments: self.arguments(operation, signature),
            results: operation
                .results
                .iter()
                .map(|it| self.declared(it))
                .collect(),
        };

        let fits_signature = signature.is_some_and(|it| self.check_signature(it, &call));
        let is_unknown = |operand: &Operand<'_>| operand.kind == Kind::Unknown;
        let has_unknown_operand = call.all_operands().any(is_unknown);
        let is_folded = call.is_folded();
        for result in &mut call.results {
            // A faulty operand may have been meant as a constant, and then so was the result.
            result.is_constant = is_folded || has_unknown_operand;
        }
        if fits_signature && !has_unknown_operand && !call.results.iter().any(is_unknown) {
            self.apply_rules(&mut call, is_folded);
        } else {
            self.count_as_not_inferred(operation);
            if !is_folded {
                self.count_as_run_time(operation, None);
            }
        }

        for block in &operation.blocks {
            self.block(block);
            self.scopes.close();
        }
        for (variable, operand) in operation.results.iter().zip(call.results) {
            self.define(variable, operand);
        }
    }

    fn signature(&mut self, operation: &'a Operation, opset: u8) -> Option<&'static Signature> {
        let found = signature::find(operation, opset, *self.suggestions_left > 0);
        if found.is_err() {
            *self.suggestions_left = self.suggestions_left.saturating_sub(1);
        }
        self.or_report(Some(operation.name()), found)
    }

    /// Reports the faults of the arguments, and returns whether the call is still valid.
    fn check_signature(&mut self, signature: &Signature, call: &Call<'a>) -> bool {
        let faults = signature.check(call);
        let is_valid = faults.iter().all(|it| it.code.class() != Class::Invalid);
        for fault in faults {
            self.report(Some(call.operation.name()), fault);
        }
        is_valid
    }

    /// Looks up the arguments, and checks the literals among the attributes.
    fn arguments(
        &mut self,
        operation: &'a Operation,
        signature: Option<&Signature>,
    ) -> Vec<Argument<'a>> {
        let owner = Some(operation.name());
        let mut arguments = Vec::from_iter(
            operation
                .arguments
                .iter()
                .map(|it| self.argument(owner, it)),
        );
        for attribute in &operation.attributes {
            // Constants take their parameters as attributes.
            if defines_constant(operation) && signature.is_some_and(|it| it.has(&attribute.name)) {
                arguments.push(self.argument(owner, attribute));
            } else {
                let literal = literal::read(&attribute.value, self.weights);
                self.or_report(owner, literal);
            }
        }
        arguments
    }

    fn argument(
        &mut self,
        owner: Option<&'a str>,
        Binding { name, at, value }: &'a Binding,
    ) -> Argument<'a> {
        let values = match &value.form {
            Form::Tuple(values) => values,
            _ => std::slice::from_ref(value),
        };
        let operands = values.iter().map(|value| {
            let operand = self.operand(value);
            (self.or_report(owner, operand)).unwrap_or_else(|| Rc::new(Operand::unknown(value.at)))
        });
        Argument {
            name,
            name_at: *at,
            at: value.at,
            operands: operands.collect(),
        }
    }

    fn operand(&mut self, value: &'a Value) -> Result<Rc<Operand<'a>>, Fault> {
        match &value.form {
            Form::Word(name)
                if !matches!(name.as_str(), "true" | "false")
                    || self.scopes.get(name).is_some() =>
            {
                self.look_up(name, value.at)
            }
            _ => literal::read(value, self.weights).map(Rc::new),
        }
    }

    fn count_as_not_inferred(&mut self, operation: &'a Operation) {
        let counts = &mut self.walked.not_inferred;
        *counts.entry(short(&operation.kind)).or_default() += 1;
    }

    fn count_as_run_time(&mut self, operation: &'a Operation, kept_off_by: Option<Code>) {
        self.walked.at_run_time.push(RunTimeOperation {
            operation,
            kept_off_by,
        });
    }

    /// Checks the result types, the ranges and the placement of a call that fits its signature.
    fn apply_rules(&mut self, call: &mut Call<'a>, is_folded: bool) {
        let (operation, owner) = (call.operation, Some(call.operation.name()));
        let fault = match infer::results(call) {
            Ok(inferred) => declared::compare(call, &inferred).err(),
            Err(Stop::Fault(fault)) => Some(fault),
            Err(Stop::Unknown) => {
                self.count_as_not_inferred(operation);
                None
            }
        };
        if let Some(fault) = fault {
            // Later operations may have been written for the declared type or for the inferred one.
            for result in &mut call.results {
                result.kind = Kind::Unknown;
            }
            return self.report(owner, fault);
        }
        if let (Some(value), "const") = (call.operand("val"), call.kind()) {
            let contents = value.contents.clone();
            for result in &mut call.results {
                result.contents = contents.clone();
            }
        }

        for (name, fault) in self.ranges.check(call) {
            self.report(Some(name), fault);
        }
        if is_folded {
            return;
        }
        let fault = placement::of_call(call, self.context.target);
        self.count_as_run_time(operation, fault.as_ref().map(|fault| fault.code));
        // The finding for an int32 port covers the operation that reads or writes the port.
        if let Some(fault) = fault
            && !(fault.code == Code::Int32Arithmetic && self.touches_int32_port(call))
        {
            self.report(owner, fault);
        }
    }

    fn touches_int32_port(&self, call: &Call<'a>) -> bool {
        let is_port = |name: &str, operand: &Operand<'_>| {
            operand.tensor.element == "int32" && self.ports.contains(name)
        };
        let mut results = call.operation.results.iter().zip(&call.results);
        results.any(|(variable, result)| is_port(&variable.name, result))
            || call.operation.arguments.iter().zip(&call.arguments).any(|(binding, argument)| {
                matches!(&binding.value.form, Form::Word(name) if is_port(name, &argument.operands[0]))
            })
    }
}
