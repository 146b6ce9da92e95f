//! When to try a request again, and when to give up.

use std::time::{Duration, Instant};

use reqwest::Url;

use super::Hub;
use super::fault::{Fault, Subject};
use super::request::{Reply, Want};
use crate::error::Result;
use crate::source::Progress;

const MOST_ATTEMPTS: u32 = 6;
const FIRST_PAUSE: Duration = Duration::from_millis(200);
/// No attempt starts that could end later, so a Hub that stays down costs under 30 seconds.
const PATIENCE: Duration = Duration::from_secs(25);
/// A generous `--timeout` must not rule out trying again after a quick failure.
const LONGEST_FORESEEN: Duration = Duration::from_secs(10);
const LONGEST_RATE_LIMIT: Duration = Duration::from_secs(60);
const TICK: Duration = Duration::from_secs(1);

impl Hub {
    pub(super) async fn get(&self, url: &Url, want: &Want, subject: Subject<'_>) -> Result<Reply> {
        let mut started = Instant::now();
        let (mut attempts, mut rate_limited) = (0, Duration::ZERO);
        let another_attempt = self.timeout.min(LONGEST_FORESEEN);
        loop {
            let with_token = self.token.is_some() && !self.token_rejected.get();
            let fault = match self.attempt(url, want, with_token).await {
                Ok(reply) => return Ok(reply),
                Err(fault) => fault,
            };
            if with_token && fault.rejects_token() {
                self.token_rejected.set(true);
                continue;
            }
            let pause = FIRST_PAUSE * (1 << attempts);
            attempts += 1;
            let worth_another = attempts < MOST_ATTEMPTS
                && match &fault {
                    Fault::RateLimited { reset: Some(reset) } => {
                        rate_limited + *reset <= LONGEST_RATE_LIMIT
                    }
                    // Once the Hub has answered, a failed connection is a passing fault.
                    Fault::Unreachable(_) if matches!(subject, Subject::Listing { .. }) => {
                        !self.impatient
                            && attempts < 3
                            && started.elapsed() + another_attempt < PATIENCE
                    }
                    _ => fault.may_pass() && started.elapsed() + pause + another_attempt < PATIENCE,
                };
            if !worth_another {
                return Err(self.explain(&fault, subject));
            }
            if let Fault::RateLimited { reset: Some(reset) } = fault {
                // The announced time is rounded down to a second.
                self.count_down(reset + TICK).await;
                rate_limited += reset + TICK;
                started = Instant::now();
            } else {
                tokio::time::sleep(pause).await;
            }
        }
    }

    async fn count_down(&self, mut left: Duration) {
        loop {
            (self.observer)(Progress::RateLimited { left });
            if left.is_zero() {
                return;
            }
            tokio::time::sleep(TICK).await;
            left = left.saturating_sub(TICK);
        }
    }
}
