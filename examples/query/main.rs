//! A query over two CSV files, with a filter, a join and a group by:
//!
//! ```sql
//! SELECT category, COUNT(*), SUM(amount) FROM sales JOIN products USING (product)
//! WHERE amount >= 10 GROUP BY category ORDER BY category
//! ```

mod amount;
mod table;

use std::collections::{BTreeMap, HashMap};
use std::path::PathBuf;

use anyhow::{Result, ensure};
use clap::Parser;
use sycl::algorithms::sort_pairs;
use sycl::prelude::*;

use self::amount::Mark;
use self::table::Dictionary;

/// Sums a column of one CSV file by a column of another, and checks the result against the host.
#[derive(Parser)]
struct Options {
    /// The file with the amounts.
    facts: PathBuf,
    /// The file with the groups.
    lookup: PathBuf,
    /// The column of both files to join on.
    #[arg(long, default_value = "product")]
    on: String,
    /// The column of FACTS to sum. Rows where it is empty are left out.
    #[arg(long, default_value = "amount")]
    sum: String,
    /// The column of LOOKUP to group by.
    #[arg(long, default_value = "category")]
    by: String,
    /// Leave out the rows with a smaller amount.
    #[arg(long, allow_negative_numbers = true)]
    min: Option<String>,
    /// The mark before the fraction of an amount. The default is a point.
    #[arg(long, value_name = "MARK")]
    decimal: Option<Mark>,
}

/// The two tables as columns. Each text is its number in a [`Dictionary`].
#[derive(Default)]
struct Columns {
    fact_keys: Vec<u32>,
    amounts: Vec<i64>,
    lookup_keys: Vec<u32>,
    groups: Vec<u32>,
}

/// The number of rows and the sum of their amounts, for each group that has any.
type Totals = BTreeMap<u32, (usize, i128)>;

fn query(queue: &Queue, columns: &Columns, min: i64) -> sycl::Result<Totals> {
    // Join: with the lookup table sorted, the rows that match a key are a range of it.
    let (keys, groups) =
        (Buffer::from_slice(&columns.lookup_keys), Buffer::from_slice(&columns.groups));
    sort_pairs(queue, (&keys, &groups), (&keys, &groups))?;
    let joined = queue
        .iter((&columns.fact_keys, &columns.amounts))
        .filter(move |&(_, amount)| amount >= min)
        .with(&keys)
        .flat_map(|((key, amount), keys)| {
            let matches =
                keys.partition_point(|&it| it < key)..keys.partition_point(|&it| it <= key);
            matches.map(move |row| (row, amount))
        })
        .with(&groups)
        .map(|((row, amount), groups)| (groups[row], amount))
        .collect()?;

    // Group by: with the rows sorted, a group's sum is the difference of the running sums at its ends.
    let groups = queue.iter(&joined).map(|(group, _)| group).collect()?;
    let amounts = queue.iter(&joined).map(|(_, amount)| amount).collect()?;
    sort_pairs(queue, (&groups, &amounts), (&groups, &amounts))?;
    let ends = queue
        .iter(&amounts)
        .map(i128::from)
        .scan_with(0, i128::wrapping_add)
        .enumerate()
        .with(&groups)
        .filter(|((row, _), groups)| row + 1 == groups.len() || groups[*row] != groups[row + 1])
        .map(|((row, sum), groups)| (groups[row], row + 1, sum))
        .to_vec()?;

    let starts = [(0, 0)].into_iter().chain(ends.iter().map(|&(_, rows, sum)| (rows, sum)));
    let between = |(&(group, rows, sum), (first, before))| (group, (rows - first, sum - before));
    Ok(ends.iter().zip(starts).map(between).collect())
}

fn query_on_host(columns: &Columns, min: i64) -> Totals {
    let (mut groups, mut totals) = (HashMap::<_, Vec<_>>::new(), Totals::new());
    for (key, &group) in columns.lookup_keys.iter().zip(&columns.groups) {
        groups.entry(key).or_default().push(group);
    }
    for (key, &amount) in columns.fact_keys.iter().zip(&columns.amounts).filter(|row| *row.1 >= min)
    {
        for &group in groups.get(key).into_iter().flatten() {
            let (rows, sum) = totals.entry(group).or_default();
            (*rows, *sum) = (*rows + 1, *sum + i128::from(amount));
        }
    }
    totals
}

fn main() -> Result<()> {
    let Options { facts, lookup, on, sum, by, min, decimal } = Options::parse();
    let min = min.map_or(Ok(i64::MIN), |min| amount::parse(&min, decimal, b','))?;
    let (mut columns, mut keys, mut names) =
        (Columns::default(), Dictionary::default(), Dictionary::default());
    // An empty key or amount is SQL's null, which matches nothing.
    table::read(&lookup, [&on, &by], |[key, group], _| {
        if !key.is_empty() {
            columns.lookup_keys.push(keys.number(key));
            columns.groups.push(names.number(group));
        }
        Ok(())
    })?;
    let known = keys.len();
    table::read(&facts, [&on, &sum], |[key, amount], delimiter| {
        if !amount.is_empty() {
            columns.amounts.push(amount::parse(amount, decimal, delimiter)?);
            columns.fact_keys.push(keys.number(key));
        }
        Ok(())
    })?;

    let queue = Queue::new()?;
    println!("device: {}", queue.device().name());
    let unmatched =
        queue.iter(&columns.fact_keys).filter(move |&key| key as usize >= known).count()?;
    println!(
        "{} rows have an amount, and {unmatched} of them match nothing",
        columns.amounts.len()
    );

    let totals = query(&queue, &columns, min)?;
    let by_name: BTreeMap<_, _> =
        totals.iter().map(|(&group, total)| (names.text(group), total)).collect();
    for (name, &(rows, sum)) in by_name {
        println!("{rows:9} {:>16}  {name:?}", amount::to_text(sum));
    }
    ensure!(totals == query_on_host(&columns, min), "the totals differ from the host's");
    println!("matches the host");
    Ok(())
}
