Feature: Scenarios whose expectations are slightly wrong

  Scenario Outline: [1] Values and columns
    Given the pair graph
    When executing query:
      """
      MATCH p = (a)-->() RETURN <expression> AS x
      """
    Then the result should be, in any order:
      | <column>   |
      | <expected> |

    Examples:
      | expression | column | expected                                 |
      | 1          | y      | 1                                        |
      | 1          | x      | 1.0                                      |
      | 1          | x      | '1'                                      |
      | [1, 2]     | x      | [2, 1]                                   |
      | {a: null}  | x      | {}                                       |
      | a          | x      | ({no: 1})                                |
      | p          | x      | <(:Bay {no: 1})<-[:LINK]-(:Bay {no: 2})> |

  Scenario: [2] The order of rows
    Given any graph
    When executing query:
      """
      UNWIND [1, 2] AS x RETURN x ORDER BY x
      """
    Then the result should be, in order:
      | x |
      | 2 |
      | 1 |

  Scenario Outline: [3] Errors
    Given any graph
    When executing query:
      """
      RETURN <expression>
      """
    Then a <kind> should be raised at any time: <code>

    Examples:
      | expression | kind        | code              |
      | nobody     | TypeError   | UndefinedVariable |
      | nobody     | SyntaxError | UnknownFunction   |
      | 1          | SyntaxError | *                 |
