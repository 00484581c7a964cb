with_entry = false
