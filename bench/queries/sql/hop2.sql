SELECT q.name, count(*)
FROM stars a JOIN stars b ON b.src = a.src JOIN Package q ON q.id = b.dst
WHERE a.dst = $package AND b.dst <> $package
GROUP BY 1 ORDER BY 2 DESC, 1 LIMIT 10
