SELECT count(*) FROM follows a JOIN follows b ON b.src = a.dst JOIN follows c ON c.src = a.src AND c.dst = b.dst
