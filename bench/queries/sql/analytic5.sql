WITH RECURSIVE recent AS (FROM requires WHERE since > 2500), chains AS (
  SELECT dst, 1 AS steps FROM recent
  UNION ALL
  SELECT r.dst, steps + 1 FROM chains c JOIN recent r ON r.src = c.dst WHERE steps < 3)
SELECT steps, count(*) FROM chains GROUP BY 1 ORDER BY 1
