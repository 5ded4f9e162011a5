//! Writes the error classes as literal TypeScript, so that stacks, subclassing and `instanceof` are ordinary.

use super::{Class, DECLARED, FailureKind};
use crate::codegen::{assert_generated, declarations};

pub struct Declared {
    pub class: Class,
    pub parent: &'static str,
    pub doc: &'static str,
    pub fields: &'static [(&'static str, &'static str)],
}

const BUILT_FROM_VIOLATIONS: &str = r#"  constructor(violations: Readonly<PrefixLintError["violations"]>) {
    super(native<{ prefixLintMessage(violations: unknown): string }>().prefixLintMessage(violations));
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
        source += &format!("  /**{doc} */\n  declare readonly {field};\n");
    }
    if *class == Class::PrefixLintError {
        source += BUILT_FROM_VIOLATIONS;
    }
    source + "}\n"
}

#[test]
fn generated_error_classes_are_fresh() {
    let classes: String = DECLARED.iter().map(class_source).collect();
    let source = format!("import {{ native }} from \"../native.js\";\n{}{classes}", declarations!(FailureKind));
    assert_generated("js/generated/errors.ts", &source);
}
