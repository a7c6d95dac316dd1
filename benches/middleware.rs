//! The middleware's own time for a round, against serialising that round's request once, which
//! the host must do anyway. Then the time per event of a stream, at three lengths.
//!
//!     cargo bench --bench middleware
//!
//! Each run has two rounds: the model loads a skill, then answers. The responses are recorded
//! beforehand, so only our work is timed. Figures are medians.

use std::convert::Infallible;
use std::error::Error;
use std::future::ready;
use std::hint::black_box;
use std::sync::Arc;
use std::time::{Duration, Instant};

use futures_util::{StreamExt, TryStreamExt, stream};
use serde_json::{Value, json};
use skillbelt::testing::{Model, ScriptedModel, Turn};
use skillbelt::{Api, Middleware, Skills};

type Outcome<T> = Result<T, Box<dyn Error>>;

const CONFIG: &str = concat!(env!("CARGO_MANIFEST_DIR"), "/examples/skillbelt.yaml");
const PROSE: &str = "The kettle came on \"Tuesday\", and its lid would not close.\n";

#[tokio::main(flavor = "current_thread")]
async fn main() -> Outcome<()> {
    let skills = Skills::from_config(CONFIG).await?;
    println!(
        "{:<17} {:>8} {:>9} {:>9} {:>9} {:>6}",
        "API", "messages", "bytes", "ours", "serialise", "ratio"
    );
    for &api in Api::ALL {
        for (exchanges, message_bytes) in [(0, 0), (5, 500), (100, 5000)] {
            let agent = Middleware::new(skills.toolkit("support").await?, api);
            let request = conversation(&agent, api, exchanges, message_bytes).await?;
            let (ours, serialising, bytes) = round(&agent, api, request).await?;
            let (messages, ratio) = (exchanges * 2 + 1, ours.div_duration_f64(serialising));
            println!(
                "{api:<17} {messages:>8} {bytes:>9} {ours:>9.1?} {serialising:>9.1?} {ratio:>6.2}"
            );
        }
    }

    println!("\n{:<17} time per event, in a stream of 1,000, 10,000 and 100,000", "API");
    for &api in Api::ALL {
        let agent = Middleware::new(skills.toolkit("support").await?, api);
        print!("{api:<17}");
        for events in [1_000, 10_000, 100_000] {
            print!(" {:>9.1?}", event(&agent, api, events).await?);
        }
        println!();
    }
    Ok(())
}

/// A request as a host has it after this many exchanges, about to say something more.
async fn conversation(
    agent: &Middleware,
    api: Api,
    exchanges: usize,
    bytes: usize,
) -> Outcome<Value> {
    let text = PROSE.repeat(bytes / PROSE.len());
    let script = vec![Turn::text(&text); exchanges];
    let model = Model::from(ScriptedModel::new(api, script));
    let mut request = model.request("Can I get a refund?");
    for _ in 0..exchanges {
        request = agent.run(request, |body| model.send(body)).await?.into_request([])?;
        api.add_user_text(&mut request, &text)?;
    }
    Ok(request)
}

/// Our time and the time to serialise, each for one round, and the size of a request.
async fn round(
    agent: &Middleware,
    api: Api,
    request: Value,
) -> Outcome<(Duration, Duration, usize)> {
    let load = Turn::call("load_skill_reference", json!({"name": "refund-policy"}));
    let model = ScriptedModel::new(api, [load, Turn::text("Yes.")]);
    let mut responses = Vec::new();
    let record =
        |body| ready(model.send(body).into_inner().inspect(|it| responses.push(it.clone())));
    agent.run(request.clone(), record).await?;
    let bodies = model.requests();

    let (mut ours, mut serialising) = (Vec::new(), Vec::new());
    let size = serde_json::to_vec(&bodies[0])?.len();
    for _ in 0..(50_000_000 / size).min(5_000) {
        let (request, mut responses) = (request.clone(), responses.clone().into_iter());
        let replay = |_| ready(responses.next().ok_or("one round too many"));
        let start = Instant::now();
        let reply = agent.run(request, replay).await?;
        ours.push(start.elapsed() / 2);
        drop(black_box(reply));

        let start = Instant::now();
        for body in &bodies {
            black_box(serde_json::to_vec(body)?);
        }
        serialising.push(start.elapsed() / 2);
    }
    Ok((median(ours), median(serialising), size))
}

async fn event(agent: &Middleware, api: Api, events: usize) -> Outcome<Duration> {
    // The scripted model sends twelve characters to an event.
    let model = Model::from(ScriptedModel::new(api, [Turn::text("twelve chars".repeat(events))]));
    let request = model.request("Go on.");
    let chunks: Vec<_> = model.stream(Arc::new(request.clone())).await?.try_collect().await?;
    let mut times = Vec::new();
    for _ in 0..5 {
        let replay = |_| ready(Ok(stream::iter(&chunks).map(Ok::<_, Infallible>)));
        let start = Instant::now();
        let mut stream = agent.stream(request.clone(), replay);
        while black_box(stream.try_next().await?).is_some() {}
        times.push(start.elapsed().div_f64(events as f64));
    }
    Ok(median(times))
}

fn median(mut times: Vec<Duration>) -> Duration {
    times.sort();
    times[times.len() / 2]
}
