//! Whether an operation's results are declared with the types that it gives.

use super::call::Call;
use super::spelling::short;
use super::tensor::{Kind, Tensor};
use super::{Code, Fault};

/// Compares the declared results of `call` with those that it gives.
pub(super) fn compare(call: &Call<'_>, inferred: &[Tensor<'_>]) -> Result<(), Fault> {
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
    let results = call.operation.results.iter().zip(&call.results);
    for ((variable, result), inferred) in results.zip(inferred) {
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
