//! Writes the error classes as literal TypeScript, so that stacks, subclassing and `instanceof` are ordinary.

use crate::codegen::{declarations, emit};
use crate::error::{Class, DECLARED, Declared, FailureKind};

const IMPORTS: &str = r#"import { addon } from "../addon.js";
import type { AgentUsage } from "./harness.js";
"#;

const BUILT_FROM_VIOLATIONS: &str = r#"  constructor(violations: Readonly<PrefixLintError["violations"]>) {
    super(addon().prefixLintMessage(violations));
    this.violations = violations as PrefixLintError["violations"];
  }
"#;

fn class_source(Declared { class, parent, doc, fields }: &Declared) -> String {
    let mut source = format!("\n/**{doc} */\nexport class {class:?} extends {parent} {{\n");
    // Callers of `loadLimits` report both of its errors under the parent's name.
    if *class != Class::LimitsBlockMissingError {
        source += &format!("  override name = \"{class:?}\";\n");
    }
    for (doc, field) in *fields {
        // A field with a value is the same for every error of its class. The others are set by whoever makes one.
        let modifier = if field.contains(" = ") { "override" } else { "declare" };
        source += &format!("  /**{doc} */\n  {modifier} readonly {field};\n");
    }
    if *class == Class::PrefixLintError {
        source += BUILT_FROM_VIOLATIONS;
    }
    source + "}\n"
}

#[test]
#[ignore = "run by `npm run generate`"]
fn error_classes() {
    let classes: String = DECLARED.iter().map(class_source).collect();
    let source = format!("{IMPORTS}{}{classes}", declarations!(FailureKind));
    emit("js/generated/errors.ts", &source);
}
