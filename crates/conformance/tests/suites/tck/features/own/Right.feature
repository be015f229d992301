Feature: Scenarios whose expectations are right

  Scenario: [1] A set-up that loops, matches and deletes
    Given the pair graph
    And having executed:
      """
      UNWIND range(3, 4) AS no CREATE (:Bay:Far {no: no})
      """
    And having executed:
      """
      MATCH (a)-[r]->(b) DELETE r CREATE (a)<-[:BACK {step: b.no - a.no}]-(b), (:Bay {no: 'five'})
      """
    When executing query:
      """
      MATCH (b:Bay) OPTIONAL MATCH p = (b)<--() RETURN b, p
      """
    Then the result should be, in any order:
      | b                   | p                                                     |
      | (:Bay {no: 1})      | <(:Bay {no: 1})<-[:BACK {step: 1}]-(:Bay {no: 2})>    |
      | (:Bay {no: 2})      | null                                                  |
      | (:Far:Bay {no: 3})  | null                                                  |
      | (:Bay:Far {no: 4})  | null                                                  |
      | (:Bay {no: 'five'}) | null                                                  |
    And no side effects

  Scenario Outline: [2] Parameters from examples
    Given any graph
    And parameters are:
      | given | <value> |
    When executing query:
      """
      RETURN $given AS back
      """
    Then the result should be, in order:
      | back    |
      | <value> |

    Examples:
      | value          |
      | 'it\'s'        |
      # A comment between rows.
      | [1, {a: -2.5}] |

  Scenario: [3] A procedure
    Given an empty graph
    And there exists a procedure tide.at(hour :: INTEGER?) :: (level :: STRING?):
      | hour | level  |
      | 6    | 'low'  |
      | 12   | 'high' |
    When executing query:
      """
      CALL tide.at(12) YIELD level RETURN level
      """
    Then the result should be, in order:
      | level  |
      | 'high' |

  Scenario: [4] An error
    Given any graph
    When executing query:
      """
      RETURN nobody
      """
    Then a SyntaxError should be raised at compile time: UndefinedVariable

  Scenario: [5] A query that writes
    Given any graph
    When executing query:
      """
      CREATE (:Bay)
      """
    Then the result should be empty
