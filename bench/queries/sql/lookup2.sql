SELECT d.id, d.name, m.since FROM maintains m JOIN Developer d ON d.id = m.src WHERE m.dst = $package ORDER BY 1
