//! Lays out a chart of two series over calls. Places are percentages, so the drawing stretches to any width
//! while its text keeps its size.

use askama::Template;

/// More points than this cannot be told apart.
const MOST_POINTS: usize = 600;
const MOST_STEPS: f64 = 5.0;

#[derive(Clone, Debug, Template)]
#[template(path = "chart.html")]
pub(crate) struct Chart {
    title: &'static str,
    /// What the drawing shows, in a sentence.
    summary: String,
    /// The name of the series that is not the baseline.
    name: String,
    own: String,
    baseline: String,
    levels: Vec<Tick>,
    calls: Vec<Tick>,
    limit: Option<Tick>,
    marks: Vec<Mark>,
}

#[derive(Clone, Debug, PartialEq)]
struct Tick {
    at: f64,
    label: String,
}

#[derive(Clone, Debug)]
struct Mark {
    x: f64,
    y: f64,
    label: String,
    link: String,
}

/// Two series with a value for each call.
pub(crate) struct Plot {
    own: Vec<f64>,
    baseline: Vec<f64>,
    step: f64,
    top: f64,
}

impl Plot {
    pub(crate) fn new(own: Vec<f64>, baseline: Vec<f64>) -> Self {
        let highest =
            own.iter().chain(&baseline).copied().filter(|value| value.is_finite()).fold(1e-4, f64::max);
        let step = round_step(highest);
        Self { own, baseline, step, top: (highest / step - 1e-9).ceil() * step }
    }

    /// `label` writes a value on the axis.
    pub(crate) fn chart(
        &self,
        title: &'static str,
        summary: String,
        name: &str,
        label: fn(f64) -> String,
    ) -> Chart {
        let levels = (0..=(self.top / self.step).round() as u32).map(|steps| f64::from(steps) * self.step);
        let stride = (round_step(self.own.len() as f64) as usize).max(1);
        let numbers = (stride..=self.own.len()).step_by(stride);
        Chart {
            title,
            summary,
            name: name.to_owned(),
            own: self.points(&self.own),
            baseline: self.points(&self.baseline),
            levels: levels.map(|value| Tick { at: self.y(value), label: label(value) }).collect(),
            calls: numbers.map(|number| Tick { at: self.x(number - 1), label: number.to_string() }).collect(),
            limit: None,
            marks: Vec::new(),
        }
    }

    /// Draws a rule across `chart`, unless it would lie above it.
    pub(crate) fn limit(&self, chart: &mut Chart, value: f64, label: String) {
        chart.limit = (value <= self.top).then(|| Tick { at: self.y(value), label });
    }

    /// Puts a dot on the own series at the call with this `index`.
    pub(crate) fn mark(&self, chart: &mut Chart, index: usize, label: String, link: String) {
        let value = self.own.get(index);
        chart.marks.extend(value.map(|value| Mark { x: self.x(index), y: self.y(*value), label, link }));
    }

    /// Of each stretch of a long series its lowest and highest values are drawn, which keeps every peak and fold.
    fn points(&self, series: &[f64]) -> String {
        if let [only] = series {
            return format!("0,{y} 100,{y}", y = self.y(*only));
        }
        let stretch = series.len().div_ceil(MOST_POINTS / 2).max(1);
        let by_value = |a: &usize, b: &usize| series[*a].total_cmp(&series[*b]);
        let extremes = (0..series.len()).step_by(stretch).flat_map(|start| {
            let indexes = start..series.len().min(start + stretch);
            indexes.clone().min_by(by_value).into_iter().chain(indexes.max_by(by_value))
        });
        let ends = [0].into_iter().chain(series.len().checked_sub(1)).filter(|end| *end < series.len());
        let mut indexes: Vec<_> = extremes.chain(ends).collect();
        indexes.sort_unstable();
        indexes.dedup();
        indexes
            .iter()
            .map(|&index| format!("{},{}", self.x(index), self.y(series[index])))
            .collect::<Vec<_>>()
            .join(" ")
    }

    fn x(&self, index: usize) -> f64 {
        percentage(index as f64 / (self.own.len().max(2) - 1) as f64)
    }

    fn y(&self, value: f64) -> f64 {
        percentage(1.0 - value / self.top)
    }
}

/// One, two or five times a power of ten.
fn round_step(range: f64) -> f64 {
    let least = range / MOST_STEPS;
    let power = 10_f64.powf(least.log10().floor());
    [1.0, 2.0, 5.0]
        .into_iter()
        .map(|factor| factor * power)
        .find(|step| *step >= least)
        .unwrap_or(power * 10.0)
}

fn percentage(share: f64) -> f64 {
    (share.clamp(0.0, 1.0) * 1e4).round() / 100.0
}

#[cfg(test)]
mod tests {
    use super::*;

    fn chart(own: Vec<f64>) -> Chart {
        Plot::new(own.clone(), own).chart("", String::new(), "", |value| value.to_string())
    }

    #[test]
    fn the_axis_ends_on_the_first_round_number_above_the_data() {
        let chart = chart(vec![0.0, 30.0, 70.0]);
        let labels: Vec<_> = chart.levels.iter().map(|tick| tick.label.as_str()).collect();
        assert_eq!(labels, ["0", "20", "40", "60", "80"]);
        assert_eq!(chart.own, "0,100 50,62.5 100,12.5");
    }

    #[test]
    fn a_long_series_is_thinned_and_keeps_its_peak() {
        let own = chart((0..100_000).map(|call| if call == 31_337 { 100.0 } else { 50.0 }).collect()).own;
        assert!(own.split(' ').count() <= MOST_POINTS + 2 && own.contains(" 31.34,0 "), "{own}");
    }

    #[test]
    fn no_calls_or_one_still_make_a_drawing() {
        assert_eq!((chart(vec![]).own.as_str(), chart(vec![5.0]).own.as_str()), ("", "0,0 100,0"));
    }
}
