SELECT count(*) FROM maintains m JOIN requires r ON r.src = m.dst
WHERE NOT EXISTS (SELECT 1 FROM stars s WHERE s.src = m.src AND s.dst = r.dst)
