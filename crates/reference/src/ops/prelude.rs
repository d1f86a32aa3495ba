//! What most files of operations on tensors use.

pub(super) use std::sync::Arc;

pub(super) use halscope_ir::{Op, Value};

pub(super) use super::operands::{OrMalformed, combiner, dimension, dimensions, is_set, yielded};
pub(super) use crate::context::Context;
pub(super) use crate::frame::{Frame, Item, Region};
pub(super) use crate::number::{Arithmetic, Sum, Terms};
pub(super) use crate::tensor::Tensor;
pub(super) use crate::{Format, Int, Lanes, Real, Result, Scalar, Unchecked};
