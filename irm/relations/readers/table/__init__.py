"""Tables, in three steps: `cells`, then one plan from `layout`, then `data`."""
