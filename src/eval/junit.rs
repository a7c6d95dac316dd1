//! A report as the JUnit XML that CI pages show.

use super::{Outcome, Report};

/// CI pages give a test's name one line.
const NAME_BYTES: usize = 120;

impl Report {
    /// One test for each trial, under its skill's name, and an error for each unread file.
    pub fn to_junit(&self) -> String {
        let mut tests = String::new();
        for trial in &self.trials {
            let case = &trial.case;
            let prompt = case.turns.last().and_then(|it| it.trim().lines().next());
            let prompt = prompt.map_or("", |line| &line[..line.floor_char_boundary(NAME_BYTES)]);
            let verb = if case.should_trigger { "triggers" } else { "doesn't trigger" };
            let name = format!("{} {verb}: {prompt}", case.number);
            let reason = trial.reason.as_deref().unwrap_or_default();
            let fault = match trial.outcome {
                Outcome::Passed => String::new(),
                Outcome::Failed => fault("failure", reason, &case.turns.join("\n\n")),
                Outcome::Error => fault("error", reason, &case.turns.join("\n\n")),
            };
            tests += &test(case.skill.as_deref().unwrap_or("no skill"), &name, &case.file, &fault);
        }
        let unread = self.unread();
        for problem in &unread {
            let file = problem.file.as_deref().unwrap_or_default();
            let fault = fault("error", &problem.message, &problem.to_string());
            tests += &test("case files", file, file, &fault);
        }
        let totals = format!(
            r#"name="skillbelt eval" tests="{}" failures="{}" errors="{}""#,
            self.cases + unread.len(),
            self.cases - self.passed - self.errors,
            self.errors + unread.len(),
        );
        format!(
            "<?xml version=\"1.0\" encoding=\"UTF-8\"?>\n\
             <testsuites {totals}>\n<testsuite {totals}>\n{tests}</testsuite>\n</testsuites>\n"
        )
    }
}

fn test(class: &str, name: &str, file: &str, fault: &str) -> String {
    let [class, name, file] = [class, name, file].map(escape);
    format!("<testcase classname=\"{class}\" name=\"{name}\" file=\"{file}\">{fault}</testcase>\n")
}

fn fault(tag: &str, message: &str, detail: &str) -> String {
    format!("<{tag} message=\"{}\">{}</{tag}>", escape(message), escape(detail))
}

/// XML 1.0 can't hold most control characters, even as references.
fn escape(text: &str) -> String {
    let is_illegal =
        |c| matches!(c, '\u{fffe}' | '\u{ffff}') || (c < ' ' && !matches!(c, '\n' | '\r' | '\t'));
    let text = text.replace(is_illegal, "\u{fffd}").replace('&', "&amp;");
    text.replace('<', "&lt;").replace('>', "&gt;").replace('"', "&quot;")
}
