//! The results, as a Markdown table.

use sycl::BackendKind;
use sycl_benches::timing::Time;

use crate::harness::{Entry, Harness, Implementation, Outcome};
use crate::workload::{Form, Targets, Work};

const COLUMNS: &str = "\
| Kernel | Runs as | Time (µs) | Spread | Rate | Speed / baseline (target) | Speed / nd-range (target) |
|---|---|--:|--:|--:|---|---|";

pub(crate) fn heading(harness: &Harness) -> String {
    let baseline = harness.baseline.iter().map(|baseline| {
        format!("- {}: {}\n", Implementation::CudaBaseline, baseline.context.compiler)
    });
    let ours = harness.queues.iter().map(|queue| {
        let device = queue.device();
        format!(
            "- {}: {}, {}\n",
            Implementation::Backend(device.backend()),
            device.name(),
            device.driver()
        )
    });
    baseline.chain(ours).collect::<String>() + "\n" + COLUMNS
}

pub(crate) fn rows(name: &str, outcome: &Outcome) -> String {
    let row = |entry: &Entry| {
        format!(
            "| {} | {} | {} |\n",
            entry.form.title(name),
            entry.implementation,
            figures(entry, outcome)
        )
    };
    outcome.entries.iter().map(row).collect()
}

fn figures(entry: &Entry, outcome: &Outcome) -> String {
    let Ok(time) = entry.time else { return "**failed** | | | |".into() };
    // An OpenCL device may be the CPU, which it shares with all else that runs.
    let is_opencl =
        outcome.entries.iter().any(|entry| entry.implementation == Implementation::OpenClBaseline);
    let seconds = |time: Time| if is_opencl { time.best } else { time.median };
    let baseline =
        if is_opencl { Implementation::OpenClBaseline } else { Implementation::CudaBaseline };
    let against = |implementation, form, target| {
        let other =
            outcome.entries.iter().find(|e| (e.implementation, e.form) == (implementation, form));
        let other = other.and_then(|other| other.time.as_ref().ok());
        other.map_or(String::new(), |other| ratio(seconds(*other) / seconds(time), target))
    };
    let against_baseline = |target| against(baseline, Form::Plain, target);
    let [baseline, nd_range] = match (entry.implementation, entry.form) {
        (Implementation::CudaBaseline | Implementation::OpenClBaseline, _) => Default::default(),
        (implementation, Form::Hierarchical) => [
            against_baseline(None),
            against(implementation, Form::NdRange, Some(Targets::HIERARCHICAL)),
        ],
        (Implementation::Backend(backend), _) => {
            let target = match backend {
                BackendKind::Cuda => outcome.targets.cuda,
                BackendKind::Vulkan => outcome.targets.vulkan,
                BackendKind::OpenCl => Some(Targets::OPENCL),
                _ => None,
            };
            [against_baseline(target), String::new()]
        }
    };
    let rate = match outcome.work {
        Work::Bytes(bytes) => format!("{:.0} GB/s", bytes as f64 / seconds(time) / 1e9),
        Work::Operations(count) => format!("{:.0} GFLOP/s", count as f64 / seconds(time) / 1e9),
        Work::Launch => String::new(),
    };
    format!(
        "{:.2} | {:.1}% | {rate} | {baseline} | {nd_range}",
        seconds(time) * 1e6,
        time.spread * 100.0
    )
}

fn ratio(speed: f64, target: Option<f64>) -> String {
    match target {
        None => format!("{speed:.3}"),
        Some(target) if speed >= target => format!("{speed:.3} ({target:.2})"),
        Some(target) => format!("{speed:.3} ({target:.2}, **missed**)"),
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn each_row_is_held_to_its_own_target() {
        let entry = |implementation, form, microseconds: f64| Entry {
            implementation,
            form,
            time: Ok(Time { median: microseconds / 1e6, best: 0.0, spread: 0.01 }),
        };
        let [cuda, vulkan] = [BackendKind::Cuda, BackendKind::Vulkan].map(Implementation::Backend);
        let entries = vec![
            entry(Implementation::CudaBaseline, Form::Plain, 90.0),
            entry(cuda, Form::NdRange, 100.0),
            entry(cuda, Form::Hierarchical, 80.0),
            entry(vulkan, Form::NdRange, 100.0),
            Entry { implementation: vulkan, form: Form::Hierarchical, time: Err("wrong".into()) },
        ];
        let outcome = Outcome { work: Work::Bytes(7_200_000), targets: Targets::TILED, entries };
        let expected = "\
| blur | CUDA C++ | 90.00 | 1.0% | 80 GB/s |  |  |
| blur, nd-range | Rust on cuda | 100.00 | 1.0% | 72 GB/s | 0.900 (0.95, **missed**) |  |
| blur, hierarchical | Rust on cuda | 80.00 | 1.0% | 90 GB/s | 1.125 | 1.250 (0.95) |
| blur, nd-range | Rust on vulkan | 100.00 | 1.0% | 72 GB/s | 0.900 (0.85) |  |
| blur, hierarchical | Rust on vulkan | **failed** | | | | |
";
        assert_eq!(rows("blur", &outcome), expected);
    }
}
