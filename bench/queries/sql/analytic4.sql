SELECT c.dst, p.name FROM covers c JOIN Package p ON p.id = c.src
QUALIFY row_number() OVER (PARTITION BY c.dst ORDER BY p.since DESC, p.id) <= 3
ORDER BY 1, 2
