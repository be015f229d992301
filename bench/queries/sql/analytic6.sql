SELECT p.name, s.since, s.src FROM stars s JOIN Package p ON p.id = s.dst WHERE s.since < 1000 ORDER BY 2, 1, 3
