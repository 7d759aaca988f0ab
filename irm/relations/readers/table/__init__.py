"""Tables, in three steps: `cells`, then one `Plan` from `layout`, then `data`."""
