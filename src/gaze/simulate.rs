//! Simulated viewing studies, in which people have habits, stimuli have attractions, and labels may have an effect.

use rand::Rng;
use rand::seq::SliceRandom;
use rand_distr::StandardNormal;

use crate::dataset::csv::Csv;
use crate::learn::generator;
use crate::row;

pub const SCREEN: [f64; 2] = [1280.0, 800.0];
const TASKS: [&str; 4] = ["explore", "search", "memorise", "count"];

/// What a label goes with.
#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Assignment {
    Trial,
    Person,
    Stimulus,
}

/// Everyone sees every stimulus once.
#[derive(Debug, Clone, Copy)]
pub struct Simulation {
    pub people: usize,
    pub stimuli: usize,
    /// In a scanpath, on average.
    pub fixations: usize,
    /// Up to four.
    pub classes: usize,
    pub assignment: Assignment,
    /// How much the label changes viewing: 0 not at all, 1 about as much as people differ.
    pub effect: f64,
    pub seed: u64,
}

impl Default for Simulation {
    fn default() -> Self {
        Self { people: 16, stimuli: 4, fixations: 60, classes: 2, assignment: Assignment::Trial, effect: 1.5, seed: 0 }
    }
}

impl Simulation {
    /// The places that draw the eye on each stimulus.
    pub fn attractions(&self, stimulus: usize) -> [[f64; 2]; 5] {
        let mut random = generator(self.seed, 1000 + stimulus as u64);
        std::array::from_fn(|_| SCREEN.map(|side| side * random.gen_range(0.12..0.88)))
    }

    /// A tidy table of fixations.
    pub fn csv(&self) -> Vec<u8> {
        let mut csv = Csv::new(["participant", "trial", "stimulus", "label", "x", "y", "onset_ms", "duration_ms"]);
        let mut random = generator(self.seed, 100);
        for person in 0..self.people {
            let habits: [f64; 5] = std::array::from_fn(|_| random.sample(StandardNormal));
            let mut tasks: Vec<usize> = (0..self.stimuli).map(|trial| trial % self.classes).collect();
            tasks.shuffle(&mut random);
            for (stimulus, task) in tasks.into_iter().enumerate() {
                let class = match self.assignment {
                    Assignment::Trial => task,
                    Assignment::Person => person % self.classes,
                    Assignment::Stimulus => stimulus % self.classes,
                };
                let shift = |bit: usize| self.effect * ((class >> bit & 1) as f64 - 0.5);
                let leaps = 1.0 / (1.0 + (0.7 - 0.35 * (habits[0] + shift(0))).exp());
                let dwell = 240.0 * (0.08 * (habits[1] - shift(0) + 2.0 * shift(1))).exp();
                let reach = 38.0 * (0.2 * (habits[2] + shift(1))).exp();
                let attractions = self.attractions(stimulus);
                let (mut target, mut onset) = (SCREEN.map(|side| side / 2.0), 0.0);
                for _ in 0..(self.fixations as f64 * random.gen_range(0.8..1.2)).round().max(1.0) as usize {
                    let mut noise = || random.sample::<f64, _>(StandardNormal);
                    let [x, y] = [0, 1].map(|axis| {
                        (target[axis] + 15.0 * habits[3 + axis] + reach * noise()).clamp(0.0, SCREEN[axis]).round()
                    });
                    let duration = (dwell * (0.35 * noise()).exp()).round();
                    let (who, what) = (format!("P{:02}", person + 1), format!("scene{}", stimulus + 1));
                    row!(csv, who, stimulus + 1, what, TASKS[class], x, y, onset, duration);
                    onset += duration + 30.0;
                    if random.gen_bool(leaps) {
                        target = attractions[random.gen_range(0..attractions.len())];
                    }
                }
            }
        }
        csv.into_bytes()
    }
}
