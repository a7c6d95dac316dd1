//! For any catalog, policy and task, a plan is deterministic, within budget and cuts no body.

use proptest::collection::vec;
use proptest::prelude::*;

use serde_json::json;
use skillbelt::{Delivery, ErrorCode, O200k, Plan, Policy, Result, TokenCounter};

use crate::search::shelf::Shelf;

#[derive(Clone, Debug)]
struct Case {
    /// Each skill's description and body, and the policy's wish for it.
    skills: Vec<(String, String, Delivery)>,
    budget: Option<usize>,
    margin: usize,
    auto: bool,
    task: String,
}

/// With pieces that merge across a join, so that counts don't add up.
fn text(pieces: impl Strategy<Value = usize>) -> impl Strategy<Value = String> {
    const PIECES: &[&str] = &[
        "wine ", "tax ", "video ", "bread ", "kettle ", "garden ", "ing", "\n", "  ", ".", ">",
        "/", "123", "调试", "날씨 ", "🙂", "{name}",
    ];
    let pieces = pieces.prop_flat_map(|count| vec(prop::sample::select(PIECES), count));
    pieces.prop_map(|pieces| format!("A {}z", pieces.concat()))
}

fn case() -> impl Strategy<Value = Case> {
    let size = || prop_oneof![6 => 0..20usize, 1 => 80..300usize];
    let wish = prop_oneof![6 => Just(Delivery::Lazy), 2 => Just(Delivery::Eager), 1 => Just(Delivery::SearchOnly)];
    let skills = vec((text(size()), text(size()), wish), 0..45);
    let budget = prop::option::weighted(0.9, prop_oneof![0..500usize, 300..2500usize]);
    (skills, budget, prop_oneof![Just(0), Just(25)], any::<bool>(), text(0..4usize)).prop_map(
        |(skills, budget, margin, auto, task)| Case { skills, budget, margin, auto, task },
    )
}

impl Case {
    /// Without the task and with it, and their stable blocks, from a source that lists in `order`.
    async fn plans(&self, order: impl Iterator<Item = usize>) -> Result<[(Plan, String); 2]> {
        let name = |n: usize| format!("s{n:02}");
        let add = |shelf: Shelf, n| shelf.with(&name(n), &self.skills[n].0, &self.skills[n].1);
        let wished =
            |wish| (0..self.skills.len()).filter(move |n| self.skills[*n].2 == wish).map(name);
        let policy = Policy::new()
            .eager(wished(Delivery::Eager).chain(self.auto.then(|| "auto".into())))
            .search_only(wished(Delivery::SearchOnly))
            .margin(self.margin);
        let policy = self.budget.into_iter().fold(policy, Policy::budget);
        let base = order.fold(Shelf::default(), add).toolkit(policy).await?;
        let task = base.for_task(&self.task).await?;
        Ok([
            (base.plan().await?, base.prompt_blocks().0.into()),
            (task.plan().await?, task.prompt_blocks().0.into()),
        ])
    }

    fn check(&self, plan: &Plan) {
        let tools =
            if plan.tools.is_empty() { String::new() } else { json!(plan.tools).to_string() };
        let tokens = O200k.count(&plan.prompt) + O200k.count(&tools);
        assert_eq!(plan.tokens, tokens);
        assert!(self.budget.is_none_or(|budget| tokens * (100 + self.margin) <= budget * 100));

        let warned = |code: &str, about: &str| {
            plan.warnings.iter().any(|w| w.code == code && w.message.contains(about))
        };
        assert_eq!(plan.skills.len(), self.skills.len());
        for (decision, (_, body, wish)) in plan.skills.iter().zip(&self.skills) {
            let (name, is_eager) = (&decision.name, decision.delivery == Delivery::Eager);
            let opening = format!("<skill_content name=\"{name}\">\n");
            assert_eq!(plan.prompt.matches(&opening).count(), usize::from(is_eager));
            assert_eq!(
                plan.prompt.contains(&format!("{opening}{body}\n</skill_content>")),
                is_eager
            );

            let entry = plan.prompt.lines().find(|line| line.starts_with(&format!("{name}: ")));
            let is_auto = is_eager && *wish != Delivery::Eager;
            assert_eq!(entry.is_some(), decision.delivery == Delivery::Lazy || is_auto);
            let is_short = entry.is_some_and(|entry| entry.ends_with('…'));
            assert_eq!(decision.reason.contains("shortened"), is_short);
            assert!(!is_short || warned("description_shortened", ""));
            match wish {
                Delivery::Eager => assert_eq!(warned("eager_demoted", name), !is_eager),
                Delivery::SearchOnly => assert_eq!(decision.delivery, Delivery::SearchOnly),
                _ => assert!(
                    entry.is_some()
                        || warned("skills_unlisted", "")
                        || warned("descriptions_unlisted", "")
                ),
            }
            assert!(self.auto || !is_auto);
        }
        let names = plan.prompt.split("skill_names>").nth(1).unwrap_or_default();
        for skill in plan.skills.iter().filter(|skill| skill.delivery == Delivery::NameOnly) {
            assert!(names.split_whitespace().any(|name| name == skill.name));
        }
    }

    /// What a stable block doesn't list, it counts.
    fn check_count(plan: &Plan) {
        let unlisted = plan.skills.iter().filter(|s| s.delivery == Delivery::SearchOnly).count();
        let notice = plan.prompt.lines().find_map(|line| line.split_once(" more skills"));
        assert_eq!(notice.map_or(0, |(count, _)| count.parse().unwrap()), unlisted);
        assert!(unlisted == 0 || plan.tools.iter().any(|tool| tool.name == "search_skills"));
    }
}

proptest! {
    #![proptest_config(crate::support::seeded(256))]

    #[test]
    fn plans_are_deterministic_within_budget_and_never_cut_a_body(case in case()) {
        let runtime = tokio::runtime::Builder::new_current_thread().enable_all().build().unwrap();
        let plans = runtime.block_on(case.plans(0..case.skills.len()));
        assert_eq!(plans, runtime.block_on(case.plans((0..case.skills.len()).rev())));
        match plans {
            Ok([(base, stable), (task, stable_with_task)]) => {
                case.check(&base);
                Case::check_count(&base);
                case.check(&task);
                assert_eq!((stable, base.tools), (stable_with_task, task.tools));
            }
            Err(error) => {
                assert_eq!(error.code(), ErrorCode::BudgetExceeded);
                assert!(case.budget.unwrap() * 100 < 255 * (100 + case.margin));
            }
        }
    }
}
