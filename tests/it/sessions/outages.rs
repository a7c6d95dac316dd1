//! One source's outage costs only its own skills, and only one wait.

use super::*;

const SLOW: Duration = Duration::from_millis(150);

#[tokio::test]
async fn a_source_that_hangs_is_waited_for_once() {
    let tree = two_shelves();
    let team = Remote::new(&tree, "team");
    let stale = Client::builder().source("team", team.clone()).stale("team", Duration::MAX);
    let (stale, merged) = (stale.memory_only().build().unwrap(), client(&tree, team.clone()));
    for session in [stale.session("team"), merged.session("team").source("community")] {
        let is_whole = async || {
            let session = session.clone().await.unwrap();
            session.source_warnings().is_empty()
        };
        assert!(is_whole().await);
        *team.hang.lock().await = SLOW;
        team.down.store(true, SeqCst);
        assert!(!is_whole().await);

        // No listing can end now, so these sessions open only if they don't wait for one.
        let (hung, asked) = (team.hang.lock().await, team.asked.load(SeqCst));
        for _ in 0..5 {
            assert!(!tokio::time::timeout(Duration::from_secs(30), is_whole()).await.unwrap());
        }
        assert_eq!(team.asked.load(SeqCst), asked + 1);

        team.down.store(false, SeqCst);
        drop(hung);
        let recovery = async {
            while !is_whole().await {
                tokio::time::sleep(SLOW).await;
            }
        };
        tokio::time::timeout(Duration::from_secs(30), recovery).await.unwrap();
    }
}

#[tokio::test]
async fn changes_are_those_of_the_sources_that_answer() {
    let tree = two_shelves();
    let team = Remote::new(&tree, "team");
    let session = both(&client(&tree, team.clone())).await;
    team.down.store(true, SeqCst);
    std::fs::remove_dir_all(tree.path("community/poems")).unwrap();
    tree.skill("community/songs", "La.");

    let changes = session.changes().await.unwrap();
    assert_eq!((changes.added, changes.withdrawn), (vec!["songs".into()], vec!["poems".into()]));
    assert_eq!((changes.changed, changes.unchecked), (vec![], vec!["team".into()]));
}

#[tokio::test]
async fn a_skill_that_was_offered_is_known_as_withdrawn() {
    let tree = two_shelves();
    let client = client(&tree, Folder::new(tree.path("team")));
    both(&client).await;
    std::fs::remove_dir_all(tree.path("team/pricing")).unwrap();
    both(&client).await;
    tree.skill("team/later", "Another revision.");

    let session = both(&client).await;
    let says = async |id| text(&session, id).await.unwrap_err().to_string().contains("withdrawn");
    assert!(says("pricing").await && says("team/pricing").await);
    assert!(!says("pricnig").await && !says("community/pricing").await);
}

#[test]
fn the_default_folder_outlives_its_library() {
    let tree = Tree::new();
    let config = "agents: { local: { skills: [tone] }, hosted: { skills: [refund] } }";
    tree.skill("skills/tone", "Be kind.").file("skillbelt.yaml", config);
    tree.file("broken/index", "not an index");
    let plan = |agent| {
        let mut command = tree.command(&["plan", "--agent", agent]);
        let output = command.env("SKILLBELT_LIBRARY_URL", "library:broken").output().unwrap();
        let all = [output.stdout, output.stderr].concat();
        (output.status.success(), String::from_utf8(all).unwrap())
    };
    for (agent, works) in [("local", true), ("hosted", false)] {
        let (worked, said) = plan(agent);
        assert!(worked == works && said.contains("index is damaged"), "{said}");
    }
}
