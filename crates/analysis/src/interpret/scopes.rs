//! The named scopes that an application puts around its calls.

use super::{Delivery, Interpreter, Sink};
use crate::{Code, Event, Finding, Place};

impl<'a> Interpreter<'a> {
    pub(super) fn begin_scope(&mut self, name: &'a [u8], sink: Sink<'_, 'a>) -> Delivery {
        self.scopes.push(name);
        self.scope_records.push(self.place.record);
        sink(Event::ScopeBegin(name), &self.objects)
    }

    pub(super) fn end_scope(&mut self, name: &'a [u8], sink: Sink<'_, 'a>) -> Delivery {
        let text = String::from_utf8_lossy;
        let (Some(open), Some(begun)) = (self.scopes.pop(), self.scope_records.pop()) else {
            let message = format!("scope `{}` ends, but no scope is open", text(name));
            self.report(Code::UnbalancedScope, message);
            return Ok(());
        };
        if open != name {
            let message = format!("scope `{}` ends, but `{}` is open", text(name), text(open));
            let begun = Place::record(begun);
            self.report_pair(
                Code::UnbalancedScope,
                message,
                begun,
                "the open scope begins",
            );
        }
        sink(Event::ScopeEnd(open), &self.objects)
    }

    pub(super) fn report_open_scopes(&self, sink: Sink<'_, 'a>) -> Delivery {
        for (name, &record) in self.scopes.iter().zip(&self.scope_records) {
            let message = format!("scope `{}` never ends", String::from_utf8_lossy(name));
            let finding = Finding::new(Code::UnbalancedScope, Place::record(record), message);
            sink(Event::Finding(&finding), &self.objects)?;
        }
        Ok(())
    }
}
