//! What matches, and in which order.

use skillbelt::Policy;

use super::shelf::Shelf;
use super::{crowd, found};
use crate::support::{Tree, manifest};

#[tokio::test]
async fn a_word_is_found_in_any_of_its_forms_and_scripts() {
    let shelf = crowd()
        .with("a", "Query BigQuery datasets", "")
        .with("b", "Réservation de café", "")
        .with("c", "Style rules for C++ code", "")
        .with("d", "Style rules for C# code", "")
        .with("e", "遇到任何测试失败时，进行系统化调试", "")
        .with("f", "データベースの移行を計画する", "")
        .with("g", "기상청에서 한국 날씨를 조회한다", "")
        .with("h", "도서관의 책을 찾는다", "")
        .with("i", "Проверка договоров аренды", "")
        .with("j", "ตรวจสอบสภาพอากาศวันนี้", "")
        .with("k", "用PDF工具合并文件", "")
        .with("l", "Sizes GPUs and parses a CSV", "")
        .with("m", "Επιστροφή προϊόντος", "")
        .with("n", "Годовой отчёт", "");
    let toolkit = shelf.toolkit(Policy::new()).await.unwrap();
    for (query, name) in [
        ("captioning", "video-editing"),
        ("DEDUCTION", "tax-returns"),
        ("bigquery", "a"),
        ("big", "a"),
        ("cafe", "b"),
        ("cafe\u{301}", "b"),
        ("c++ style", "c"),
        ("C# style", "d"),
        ("帮我调试一下", "e"),
        ("ﾃﾞｰﾀﾍﾞｰｽ", "f"),
        ("移行したい", "f"),
        ("오늘 날씨는 어때", "g"),
        ("\u{1102}\u{1161}\u{11af}\u{110a}\u{1175}", "g"),
        ("책", "h"),
        ("договор", "i"),
        ("อากาศ", "j"),
        ("ＰＤＦ", "k"),
        ("PDFs", "k"),
        ("gpu", "l"),
        ("gpus", "l"),
        ("csvs", "l"),
        ("ΕΠΙΣΤΡΟΦΗ", "m"),
        ("ΠΡΟΙΟΝΤΟΣ", "m"),
        ("отчет", "n"),
    ] {
        assert_eq!(found(&toolkit, query).await.first().map(String::as_str), Some(name), "{query}");
    }
    assert_eq!(shelf.fetched(), [""; 0]);
}

#[tokio::test]
async fn a_query_that_shares_no_telling_word_finds_nothing() {
    let toolkit = crowd().toolkit(Policy::new()).await.unwrap();
    for query in ["", "  ", "?!", "and with a", "zeppelin", &"x".repeat(100_000)] {
        assert_eq!(found(&toolkit, query).await, [""; 0]);
    }
    let empty = Shelf::default().toolkit(Policy::new()).await.unwrap();
    assert_eq!(found(&empty, "wine").await, [""; 0]);
}

#[tokio::test]
async fn a_body_at_hand_counts_but_less_than_a_description() {
    let tree = Tree::new();
    tree.skill("deploys", "Roll out with kubectl and helm.").skill("helm-charts", "Use helm lint.");
    let toolkit = tree.toolkit(Policy::new()).await.unwrap();
    assert_eq!(found(&toolkit, "kubectl").await, ["deploys"]);
    assert_eq!(found(&toolkit, "helm").await, ["helm-charts", "deploys"]);
}

#[tokio::test]
async fn a_skill_leads_the_search_for_its_own_name() {
    let shelf = crowd()
        .with("pdf", "Reads, merges, splits, rotates, stamps and signs portable documents.", "")
        .with("pdf-to-pdf", "PDF.", "")
        .with("about", "Company history.", "");
    let toolkit = shelf.toolkit(Policy::new()).await.unwrap();
    assert_eq!(found(&toolkit, "some pdf").await, ["pdf-to-pdf", "pdf"]);
    assert_eq!(found(&toolkit, "PDF").await, ["pdf", "pdf-to-pdf"]);
    assert_eq!(found(&toolkit, "about").await, ["about"]);
}

#[tokio::test]
async fn ties_go_by_name_whatever_the_order_of_the_config_or_the_limit() {
    let names: Vec<_> = (0..300).map(|n| format!("filler-{n:04}")).collect();
    let toolkit = crowd().toolkit(Policy::new().names(names.iter().rev())).await.unwrap();
    for limit in [0, 1, 7, 300, usize::MAX] {
        let hits = toolkit.search("lorem", limit).await.unwrap().hits;
        assert!(hits.iter().all(|hit| hit.score == 1.0));
        assert!(hits.iter().map(|hit| &hit.name).eq(names.iter().take(limit)), "{limit}");
    }
}

#[tokio::test]
async fn the_next_session_searches_the_changed_catalog_and_the_open_one_its_own() {
    let tree = Tree::new();
    let client = tree.skill("notes", "Use a pencil.").client();
    let open = async || {
        skillbelt::Toolkit::new(client.session("here").await.unwrap(), &Policy::new())
            .await
            .unwrap()
    };
    let before = open().await;
    assert_eq!(found(&before, "pencil").await, ["notes"]);
    let after = (tree.skill("notes", "Use a fountain pen."), open().await).1;
    assert_eq!(found(&after, "pencil").await, [""; 0]);
    assert_eq!(found(&after, "fountain").await, ["notes"]);
    assert_eq!(found(&before, "fountain").await, [""; 0]);
}

#[tokio::test]
async fn tags_keywords_triggers_and_when_to_use_find_a_skill() {
    for key in [
        "tags: [fish, trout]",
        "Keywords: fish, trout",
        "triggers:\n  - grilled trout",
        "metadata:\n  tags: trout",
        "when_to_use: Dinner is trout.",
    ] {
        let tree = Tree::new();
        tree.file("wine/SKILL.md", manifest("wine", &format!("Pairs.\n{key}"), "Pour."));
        assert_eq!(found(&tree.toolkit(Policy::new()).await.unwrap(), "trout").await, ["wine"]);
    }
}

#[tokio::test]
async fn words_that_stand_together_count_for_more() {
    let shelf = crowd().with("a", "Pull strings, request leave.", "");
    let toolkit = shelf.with("b", "Strings, pull request, leave.", "").toolkit(Policy::new()).await;
    assert_eq!(found(&toolkit.unwrap(), "pull requests").await, ["b", "a"]);
}

#[tokio::test]
async fn what_a_description_says_it_is_not_for_does_not_find_it() {
    let shelf = crowd()
        .with("a", "Plans menus. For corks, see wine-pairing. DO NOT USE FOR: picnics. Lunch.", "")
        .with("b", "Never not for tea. For kettles, see the manual.", "");
    let toolkit = shelf.toolkit(Policy::new()).await.unwrap();
    assert_eq!(found(&toolkit, "corks picnics").await, [""; 0]);
    for (query, name) in [("menus", "a"), ("lunch", "a"), ("tea", "b"), ("kettles", "b")] {
        assert_eq!(found(&toolkit, query).await, [name]);
    }
}
