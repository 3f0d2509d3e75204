//! The rows of `status` as an aligned table.

use super::status::{Row, State};
use crate::wording::without_controls;

const HEADINGS: [&str; 6] = ["NAMESPACE", "POD", "NODE", "ADDRESS", "NIC", "STATE"];

pub fn table(rows: &[Row]) -> String {
    let mut lines = vec![HEADINGS.map(String::from)];
    lines.extend(rows.iter().map(cells));
    let mut widths = [0; HEADINGS.len()];
    for line in &lines {
        for (width, cell) in widths.iter_mut().zip(line) {
            *width = cell.chars().count().max(*width);
        }
    }

    // As in kubectl's tables, the namespace is shown only where there are several.
    let has_one_namespace = rows
        .windows(2)
        .all(|pair| pair[0].namespace == pair[1].namespace);
    let mut table = String::new();
    for [cells @ .., state] in &lines {
        for (cell, width) in cells
            .iter()
            .zip(widths)
            .skip(usize::from(has_one_namespace))
        {
            table += &format!("{cell:width$}  ");
        }
        table += state;
        table.push('\n');
    }
    table
}

fn cells(row: &Row) -> [String; 6] {
    let address = match row.address {
        Some(address) if row.state == State::Restarted => format!("{address}?"),
        Some(address) => address.to_string(),
        None => "-".into(),
    };
    let mut state = <&str>::from(row.state).to_owned();
    if let Some(detail) = &row.detail {
        state += &format!(": {detail}");
    }
    let (node, nic) = (
        row.node.as_deref().unwrap_or("-"),
        row.nic.as_deref().unwrap_or("-"),
    );
    [&row.namespace, &row.pod, node, &address, nic, &state].map(without_controls)
}
