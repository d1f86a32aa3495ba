//! Goes through a program once: binds its names, and puts each operation to every rule.

use std::collections::{BTreeMap, HashMap, HashSet};
use std::rc::Rc;

use halscope_artifact::apple::mil::{
    self, Binding, Block, Form, Operation, Program, Value, Variable,
};

use super::call::{Argument, Call, Operand, Stop};
use super::literal::{self, Weights};
use super::range::Ranges;
use super::spelling::{nearest, short};
use super::tensor::{self, Kind, Tensor};
use super::{Class, Code, Fault, Target, infer, placement, signature};

/// How many unknown names get a search for the nearest spelling, which looks at every known name.
const MAX_SUGGESTIONS: usize = 20;

/// What a program holds, by places that are not yet lines.
#[derive(Default)]
pub(super) struct Walked<'a> {
    pub(super) faults: Vec<(Fault, Owner<'a>)>,
    pub(super) functions: Vec<Tally<'a>>,
}

impl Walked<'_> {
    /// Adds a fault of the program as a whole.
    pub(super) fn add(&mut self, fault: Fault) {
        self.faults.push((fault, Owner::default()));
    }
}

/// The names that lead to a fault.
#[derive(Default, Clone, Copy)]
pub(super) struct Owner<'a> {
    pub(super) function: Option<&'a str>,
    pub(super) operation: Option<&'a str>,
}

/// The counts of one function.
#[derive(Default)]
pub(super) struct Tally<'a> {
    pub(super) name: &'a str,
    pub(super) is_valid: bool,
    pub(super) operations: u64,
    pub(super) not_inferred: BTreeMap<&'a str, u64>,
    pub(super) steps: Vec<Step<'a>>,
}

/// An operation that is computed at run time.
pub(super) struct Step<'a> {
    pub(super) operation: &'a Operation,
    pub(super) kept_off_by: Option<Code>,
}

/// Where a program is to run.
#[derive(Clone, Copy)]
pub(super) struct Context {
    pub(super) target: Target,
    /// Whether Core ML runs it.
    pub(super) has_fallback: bool,
}

/// Unless the program `is_whole`, a syntax error has cut its last function short.
pub(super) fn program<'a>(
    program: &'a Program,
    is_whole: bool,
    context: Context,
    weights: &mut Weights<'a>,
) -> Walked<'a> {
    let mut walked = Walked::default();
    let mut names = HashSet::new();
    let mut suggestions = MAX_SUGGESTIONS;
    for function in &program.functions {
        let mut walker = Walker {
            function,
            context,
            opset: None,
            weights,
            scopes: Vec::new(),
            ranges: Ranges::default(),
            ports: HashSet::new(),
            suggestions: &mut suggestions,
            faults: &mut walked.faults,
            tally: Tally {
                name: &function.name,
                is_valid: is_whole,
                ..Tally::default()
            },
        };
        if !names.insert(&function.name) {
            let message = format!("there is a function `{}` already", short(&function.name));
            walker.report(None, Fault::new(Code::RedefinedName, function.at, message));
        }
        // The parser may have stopped before the operation set.
        if is_whole || !function.opset.is_empty() {
            walker.walk();
        }
        walked.functions.push(walker.tally);
    }
    walked
}

struct Walker<'a, 'w> {
    function: &'a mil::Function,
    context: Context,
    /// `None` if the function names one that does not exist.
    opset: Option<u8>,
    weights: &'w mut Weights<'a>,
    /// The variables of each open block, outermost first.
    scopes: Vec<HashMap<&'a str, Rc<Operand<'a>>>>,
    ranges: Ranges<'a>,
    /// The names of the function's inputs and outputs.
    ports: HashSet<&'a str>,
    suggestions: &'w mut usize,
    faults: &'w mut Vec<(Fault, Owner<'a>)>,
    tally: Tally<'a>,
}

impl<'a> Walker<'a, '_> {
    fn report(&mut self, operation: Option<&'a str>, fault: Fault) {
        self.tally.is_valid &= fault.code.class() != Class::Invalid;
        let function = Some(self.tally.name);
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
            let Some(operand) = self.scopes[0].get(port.name.as_str()).cloned() else {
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
        self.scopes
            .push(HashMap::with_capacity(block.operations.len()));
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

    fn define(&mut self, Variable { name, at, .. }: &'a Variable, operand: Operand<'a>) {
        let scope = self.scopes.last_mut().expect("a block is open");
        if scope.insert(name, Rc::new(operand)).is_some() {
            // Later uses may mean either definition.
            scope.insert(name, Rc::new(Operand::unknown(*at)));
            let message = format!("`{}` is defined already", short(name));
            self.report(Some(name), Fault::new(Code::RedefinedName, *at, message));
        }
    }

    fn variable(&self, name: &str) -> Option<Rc<Operand<'a>>> {
        self.scopes
            .iter()
            .rev()
            .find_map(|scope| scope.get(name))
            .cloned()
    }

    fn look_up(&mut self, name: &str, at: usize) -> Result<Rc<Operand<'a>>, Fault> {
        if let Some(operand) = self.variable(name) {
            return Ok(operand);
        }
        let fault = Fault::new(
            Code::UndefinedName,
            at,
            format!("`{}` is not defined", short(name)),
        );
        if !self.take_suggestion() {
            return Err(fault);
        }
        let mut results = self
            .function
            .body
            .operations
            .iter()
            .flat_map(|it| &it.results);
        if results.any(|result| result.name == name) {
            return Err(fault.help("its definition comes later: move that before this use"));
        }
        let known = self.scopes.iter().flat_map(HashMap::keys).copied();
        Err(fault.suggest(nearest(name, known)))
    }

    fn take_suggestion(&mut self) -> bool {
        let has_one = *self.suggestions > 0;
        *self.suggestions -= usize::from(has_one);
        has_one
    }

    fn operation(&mut self, operation: &'a Operation) {
        let owner = Some(operation.name());
        self.tally.operations += 1;
        let opset = match &operation.opset {
            Some(own) => self.or_report(owner, signature::opset_version(own, operation.at)),
            None => self.opset,
        };
        let signature = opset.and_then(|opset| {
            let found = signature::find(operation, opset, *self.suggestions > 0);
            if found.is_err() {
                self.take_suggestion();
            }
            self.or_report(owner, found)
        });

        // Constants take their parameters as attributes.
        let is_constant = operation.kind == "const" || operation.kind.starts_with("constexpr_");
        let mut arguments = Vec::from_iter(
            operation
                .arguments
                .iter()
                .map(|it| self.argument(owner, it)),
        );
        for attribute in &operation.attributes {
            if is_constant && signature.is_some_and(|it| it.has(&attribute.name)) {
                arguments.push(self.argument(owner, attribute));
            } else {
                let literal = literal::read(&attribute.value, self.weights);
                self.or_report(owner, literal);
            }
        }
        let mut call = Call {
            operation,
            opset: opset.unwrap_or_default(),
            arguments,
            results: operation
                .results
                .iter()
                .map(|it| self.declared(it))
                .collect(),
        };

        let mut faults = Vec::new();
        signature.inspect(|signature| signature.check(&call, &mut faults));
        let is_sound =
            signature.is_some() && faults.iter().all(|it| it.code.class() != Class::Invalid);
        faults
            .into_iter()
            .for_each(|fault| self.report(owner, fault));
        let is_known = call
            .all_operands()
            .chain(&call.results)
            .all(|it| it.kind != Kind::Unknown);
        let is_folded = is_constant || is_folded(&call);
        call.results
            .iter_mut()
            .for_each(|result| result.is_constant = is_folded);
        if is_sound && is_known {
            self.judge(&mut call, is_folded);
        } else {
            self.count_as_not_inferred(operation);
            // What was meant may be a constant, so the uses of the results must not be blamed.
            let is_unsure = call.all_operands().any(|it| it.kind == Kind::Unknown);
            call.results
                .iter_mut()
                .for_each(|result| result.is_constant |= is_unsure);
            if !is_folded {
                let kept_off_by = None;
                self.tally.steps.push(Step {
                    operation,
                    kept_off_by,
                });
            }
        }

        for block in &operation.blocks {
            self.block(block);
            self.scopes.pop();
        }
        for (variable, operand) in operation.results.iter().zip(call.results) {
            self.define(variable, operand);
        }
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
                if !matches!(name.as_str(), "true" | "false") || self.variable(name).is_some() =>
            {
                self.look_up(name, value.at)
            }
            _ => literal::read(value, self.weights).map(Rc::new),
        }
    }

    fn count_as_not_inferred(&mut self, operation: &'a Operation) {
        *self
            .tally
            .not_inferred
            .entry(short(&operation.kind))
            .or_default() += 1;
    }

    /// Applies the rules to a call that fits its signature.
    fn judge(&mut self, call: &mut Call<'a>, is_folded: bool) {
        let (operation, owner) = (call.operation, Some(call.operation.name()));
        let fault = match infer::results(call) {
            Ok(inferred) => compare(call, &inferred).err(),
            Err(Stop::Fault(fault)) => Some(fault),
            Err(Stop::Unknown) => {
                self.count_as_not_inferred(operation);
                None
            }
        };
        if let Some(fault) = fault {
            // It is not known whether later operations follow the declaration or the arguments.
            call.results
                .iter_mut()
                .for_each(|result| result.kind = Kind::Unknown);
            return self.report(owner, fault);
        }
        if let (Some(value), "const") = (call.operand("val"), call.kind()) {
            let contents = value.contents.clone();
            call.results
                .iter_mut()
                .for_each(|result| result.contents = contents.clone());
        }

        for (name, fault) in self.ranges.follow(call) {
            self.report(Some(name), fault);
        }
        if !is_folded {
            let fault = placement::of_call(call, self.context.target);
            let kept_off_by = fault.as_ref().map(|fault| fault.code);
            self.tally.steps.push(Step {
                operation,
                kept_off_by,
            });
            let is_said =
                kept_off_by == Some(Code::Int32Arithmetic) && self.touches_int32_port(call);
            fault
                .filter(|_| !is_said)
                .into_iter()
                .for_each(|fault| self.report(owner, fault));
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

/// Whether the results follow from constants alone, and so are computed by the compiler.
fn is_folded(call: &Call<'_>) -> bool {
    let uses_only_shape = matches!(call.kind(), "shape" | "fill_like");
    let is_fixed =
        |it: &Operand<'_>| it.is_constant || (uses_only_shape && !it.tensor.shape.contains(&None));
    !call.kind().starts_with("random_")
        && call.kind() != "make_list"
        && call.operation.blocks.is_empty()
        && call.all_operands().all(is_fixed)
}

/// Compares the declared results of `call` with those that it gives.
fn compare(call: &Call<'_>, inferred: &[Tensor<'_>]) -> Result<(), Fault> {
    let (kind, declared) = (call.kind(), call.results.len());
    if declared != inferred.len() {
        let message = format!(
            "the number of results of `{kind}` is {}, not {declared}",
            inferred.len()
        );
        return Err(Fault::new(
            Code::WrongResultType,
            call.operation.at,
            message,
        ));
    }
    let wanted_kind = if kind == "tensor_to_tensor_buffer" {
        Kind::Buffer
    } else {
        Kind::Tensor
    };
    for ((variable, result), inferred) in call
        .operation
        .results
        .iter()
        .zip(&call.results)
        .zip(inferred)
    {
        let (declared, given) = if result.kind != wanted_kind {
            (
                result.kind.noun().into(),
                format!("{} of {inferred}", wanted_kind.noun()),
            )
        } else if !result.tensor.agrees_with(inferred) {
            (result.tensor.to_string(), inferred.to_string())
        } else {
            continue;
        };
        let message = format!(
            "`{}` is declared {declared}, but `{kind}` gives {given}",
            short(&variable.name)
        );
        return Err(Fault::new(Code::WrongResultType, variable.at, message)
            .help(format!("declare it {given}, or change the arguments")));
    }
    Ok(())
}
