//! A descriptor's arithmetic on whole numbers.

use evalexpr::{Context, EvalexprError, EvalexprResult, Node, Operator, Value};
use gemmcrowd_core::{Invalid, invalid};

/// Bounds the depth of the evaluator's recursion too.
const LONGEST: usize = 256;

#[derive(Debug, Clone)]
pub(super) struct Formula {
    pub text: String,
    tree: Node,
}

/// What a formula must evaluate to.
#[derive(Debug, Clone, Copy)]
pub(super) enum ResultType {
    Condition,
    Size,
}

/// Names with their values.
pub(super) struct Scope<'a>(Vec<(&'a str, Value)>);

impl<'a> FromIterator<(&'a str, u32)> for Scope<'a> {
    fn from_iter<T: IntoIterator<Item = (&'a str, u32)>>(pairs: T) -> Self {
        Self(pairs.into_iter().map(|(name, value)| (name, Value::Int(value.into()))).collect())
    }
}

impl Context for Scope<'_> {
    fn get_value(&self, name: &str) -> Option<&Value> {
        self.0.iter().find(|(known, _)| *known == name).map(|(_, value)| value)
    }

    fn call_function(&self, name: &str, arguments: &Value) -> EvalexprResult<Value> {
        let apply: fn(u64, u64) -> Option<u64> = match name {
            "min" => |one, other| Some(one.min(other)),
            "max" => |one, other| Some(one.max(other)),
            "ceil_div" => |size, step| (step > 0).then(|| size.div_ceil(step)),
            "round_up" => u64::checked_next_multiple_of,
            _ => return Err(EvalexprError::FunctionIdentifierNotFound(name.to_owned())),
        };
        let pair = arguments.as_fixed_len_tuple(2)?;
        let [one, other] = [pair[0].as_int()?, pair[1].as_int()?].map(|value| u64::try_from(value).ok());
        let result = one.zip(other).and_then(|(one, other)| i64::try_from(apply(one, other)?).ok());
        result.map(Value::Int).ok_or_else(|| EvalexprError::CustomMessage(format!("{name} takes positive numbers")))
    }

    fn are_builtin_functions_disabled(&self) -> bool {
        true
    }

    fn set_builtin_functions_disabled(&mut self, _: bool) -> EvalexprResult<()> {
        Err(EvalexprError::BuiltinFunctionsCannotBeEnabled)
    }
}

/// Short-circuits as C does, so that `SPLIT == 0 || k % SPLIT == 0` never divides by zero. evalexpr evaluates both
/// sides.
fn truth(node: &Node, scope: &Scope) -> EvalexprResult<bool> {
    match (node.operator(), node.children()) {
        (Operator::RootNode, [inner]) => truth(inner, scope),
        (Operator::Not, [inner]) => truth(inner, scope).map(|holds| !holds),
        (Operator::And, [left, right]) => Ok(truth(left, scope)? && truth(right, scope)?),
        (Operator::Or, [left, right]) => Ok(truth(left, scope)? || truth(right, scope)?),
        _ => node.eval_boolean_with_context(scope),
    }
}

impl Formula {
    /// `example` holds every name that may be used, and shows whether the result has the right type.
    pub(super) fn parse(text: &str, result: ResultType, example: &Scope) -> Result<Self, Invalid> {
        if text.len() > LONGEST {
            return Err(invalid!("a formula is longer than {LONGEST} characters"));
        }
        let tree = evalexpr::build_operator_tree(text).map_err(|error| invalid!("{text:?}: {error}"))?;
        match (tree.eval_with_context(example), result) {
            (Ok(Value::Boolean(_)), ResultType::Condition) | (Ok(Value::Int(_)), ResultType::Size) => {}
            // The example's values may divide by zero where others do not.
            (Err(EvalexprError::DivisionError { .. } | EvalexprError::ModulationError { .. }), _) => {}
            (Err(EvalexprError::CustomMessage(_)), _) => {}
            (Err(EvalexprError::VariableIdentifierNotFound(name)), _) => {
                let names: Vec<_> = example.0.iter().map(|(name, _)| *name).collect();
                return Err(invalid!("{text:?} uses {name}, which is none of {}", names.join(", ")));
            }
            (Err(EvalexprError::ContextNotMutable), _) => {
                return Err(invalid!("{text:?} assigns: write == to compare"));
            }
            (Err(error), _) => return Err(invalid!("{text:?}: {error}")),
            (Ok(_), ResultType::Condition) => return Err(invalid!("{text:?} is no comparison, such as TILE % 4 == 0")),
            (Ok(_), ResultType::Size) => return Err(invalid!("{text:?} is no whole number")),
        }
        Ok(Self { text: text.to_owned(), tree })
    }

    pub(super) fn holds(&self, scope: &Scope) -> bool {
        truth(&self.tree, scope).unwrap_or(false)
    }

    /// Its value, if that is a size that a launch can have.
    pub(super) fn size(&self, scope: &Scope) -> Result<u32, Invalid> {
        let size = self.tree.eval_int_with_context(scope).ok().and_then(|size| u32::try_from(size).ok());
        size.filter(|&size| size > 0).ok_or_else(|| invalid!("{} is no size", self.text))
    }
}

/// A formula that is a number may stand without its quotes, and Python writes a whole one as `16.0`.
pub(super) fn text_of(value: &serde_json::Value) -> String {
    value.as_str().map_or_else(|| value.to_string().trim_end_matches(".0").to_owned(), str::to_owned)
}
