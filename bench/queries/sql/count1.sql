SELECT count(*) FROM maintains m JOIN requires r ON r.src = m.dst JOIN covers c ON c.src = r.dst
