info:
  description: 'Live sequential tests: which arm next, and when to stop.'
  license:
    name: MIT
    identifier: MIT
  title: Murphy
  version: 0.1.0
servers:
- url: /
security:
- key: []
paths:
  /v1/tests:
    post:
      operationId: create_test
      tags:
      - Tests
      summary: Create a test
      description: "The same id and design again returns 200, and updates the arms' labels. Another design
        under that id is a 409. Read `summary` to check that the question is the one you meant. Roles:
        admin."
      x-roles:
      - admin
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Design'
            examples:
              full:
                value:
                  id: latency-floor
                  question:
                    type: threshold
                    of: min
                    threshold: 0.0
                  arms:
                  - a
                  - id: b
                    label: Blue button
                    payload:
                      colour: blue
                  outcome:
                    family: gaussian
                    sigma: 1.0
                  delta: 0.05
                  epsilon: 0.0
                  sampling:
                    rule: murphy
                  stopping:
                    rule: mixture
                    max_observations: 5000
              smallest:
                value:
                  question:
                    type: threshold
                    of: max
                    threshold: 0.2
                  arms:
                  - low
                  - high
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: list_tests
      tags:
      - Tests
      summary: List tests, newest first
      description: 'Roles: admin, analyst, runner.'
      x-roles:
      - admin
      - analyst
      - runner
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the previous page.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: status
        schema:
          type: string
          enum:
          - running
          - paused
          - stopped
        required: false
      - in: query
        name: archived
        description: List the archived tests instead of the others.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/TestPage'
                - $ref: '#/components/schemas/RunnerTestPage'
              example:
                tests:
                - id: latency-floor
                  summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance
                    of a wrong verdict?
                  status: running
                  decision: null
                  progress: 0.0
                  archived: false
                  observations: 0
                  open_assignments: 0
                  created_at: '2027-01-02T10:00:00.000Z'
                next_cursor: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}:
    get:
      operationId: get_test
      tags:
      - Tests
      summary: Read a test's design, evidence and decision
      description: 'Roles: admin, analyst, runner.'
      x-roles:
      - admin
      - analyst
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Test'
                - $ref: '#/components/schemas/BlindedTest'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    delete:
      operationId: delete_test
      tags:
      - Tests
      summary: Delete a test with its outcomes and log
      description: 'This cannot be undone. To keep the record, stop and archive the test instead. Roles:
        admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/log:
    get:
      operationId: read_log
      tags:
      - Tests
      summary: Read a test's append-only log, oldest first
      description: 'Roles: admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the previous page.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogPage'
              example:
                entries:
                - seq: 2
                  at: '2027-01-02T10:00:00.000Z'
                  by: admin
                  transaction: 2
                  request: null
                  hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                  kind: assigned
                  data:
                    assignment: 5f3a9c1e-1
                    arm: a
                next_cursor: 2
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/log/sample:
    get:
      operationId: sample_log
      tags:
      - Tests
      summary: Sample a test's evidence and traffic over time
      description: 'For charts. It reads one entry from each of at most 1,000 equal ranges of the log,
        and the evaluations next to them, so its cost does not grow with the test. Roles: admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/LogSample'
              example:
                stride: 1
                evidence:
                - at: '2027-01-02T10:00:00.000Z'
                  observations: 1
                  progress: 0.02
                traffic:
                - at: '2027-01-02T10:00:00.000Z'
                  arm: a
                  count: 1
                latest:
                - seq: 2
                  at: '2027-01-02T10:00:00.000Z'
                  by: admin
                  transaction: 2
                  request: null
                  hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                  kind: assigned
                  data:
                    assignment: 5f3a9c1e-1
                    arm: a
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/pause:
    post:
      operationId: pause_test
      tags:
      - Tests
      summary: Pause a test
      description: 'Outcomes and windows continue, but it neither assigns nor decides. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: paused
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/resume:
    post:
      operationId: resume_test
      tags:
      - Tests
      summary: Resume a paused test
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/stop:
    post:
      operationId: stop_test
      tags:
      - Tests
      summary: Stop a test permanently
      description: 'Unless the evidence is sufficient, it ends as `inconclusive`. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: stopped
                decision:
                  verdict: inconclusive
                  arm: null
                  reason: manual
                  guarantee: none
                  observations: 0
                  at: '2027-01-02T10:00:00.000Z'
                  summary: The test was stopped by hand after 0 observations without a verdict,
                    which is no evidence for any answer.
                  assumes: []
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/archive:
    post:
      operationId: archive_test
      tags:
      - Tests
      summary: Take a stopped test off the default list
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: stopped
                decision:
                  verdict: inconclusive
                  arm: null
                  reason: manual
                  guarantee: none
                  observations: 0
                  at: '2027-01-02T10:00:00.000Z'
                  summary: The test was stopped by hand after 0 observations without a verdict,
                    which is no evidence for any answer.
                  assumes: []
                progress: 0.0
                archived: true
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/unarchive:
    post:
      operationId: unarchive_test
      tags:
      - Tests
      summary: Put an archived test back on the default list
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: stopped
                decision:
                  verdict: inconclusive
                  arm: null
                  reason: manual
                  guarantee: none
                  observations: 0
                  at: '2027-01-02T10:00:00.000Z'
                  summary: The test was stopped by hand after 0 observations without a verdict,
                    which is no evidence for any answer.
                  assumes: []
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/acknowledge:
    post:
      operationId: acknowledge_test
      tags:
      - Tests
      summary: Acknowledge what holds the verdict
      description: 'This applies to every entry of `waiting_for` that names this route, such as a sample
        ratio mismatch. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/vouch:
    post:
      operationId: vouch_test
      tags:
      - Tests
      summary: Vouch that what went unreported says nothing about the values
      description: 'Cancelled and missing assignments, earlier and later, stop counting against a verdict.
        This cannot be undone. If `waiting_for` has `failures` at that moment, it also vouches that there
        were none, which ends that wait. It lifts no such wait that begins later. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: Agreed at the weekly review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: true
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/next:
    post:
      operationId: next_arm
      tags:
      - The loop
      summary: Ask which arm is next
      description: 'Each call opens an assignment, which waits for its outcome. `assignment` is null while
        the test is paused or full, and once it has stopped. `arm` is then the winner, else the control.
        Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/NextRequest'
            examples:
              ask:
                value: {}
              unit:
                value:
                  unit: u1
              report_and_ask:
                value:
                  outcome:
                    assignment: 5f3a9c1e-1
                    value: -0.4
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/NextAnswer'
                - $ref: '#/components/schemas/BlindedNextAnswer'
              example:
                assignment: 5f3a9c1e-1
                assignment_state: open
                arm: a
                payload: null
                status: running
                decision: null
                progress: 0.0
                waiting_for: []
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/assignments:
    post:
      operationId: create_assignments
      tags:
      - The loop
      summary: Ask for a batch of assignments
      description: 'Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - $ref: '#/components/schemas/CountRequest'
              - $ref: '#/components/schemas/UnitsRequest'
            examples:
              count:
                value:
                  count: 2
              units:
                value:
                  units:
                  - u1
                  - u2
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/AssignmentsAnswer'
                - $ref: '#/components/schemas/BlindedAssignmentsAnswer'
              example:
                assignments:
                - id: 5f3a9c1e-1
                  arm: a
                  state: open
                status: running
                decision: null
                progress: 0.0
                waiting_for: []
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: list_assignments
      tags:
      - The loop
      summary: List assignments, oldest first
      description: 'Roles: admin, analyst, runner.'
      x-roles:
      - admin
      - analyst
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the previous page.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      - in: query
        name: only_open
        description: List only those that still wait for an outcome.
        schema:
          type: boolean
          default: false
        required: false
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/AssignmentPage'
                - $ref: '#/components/schemas/BlindedAssignmentPage'
              example:
                assignments:
                - id: 5f3a9c1e-1
                  arm: a
                  unit: u1
                  state: open
                  value: null
                  assigned_at: '2027-01-02T10:00:00.000Z'
                next_cursor: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/outcomes:
    post:
      operationId: report_outcomes
      tags:
      - The loop
      summary: Report one outcome, or an array of them
      description: 'They are on disk before the response is sent. Outcomes after the stop are kept, and
        do not change the decision. A CSV file has the same fields as its columns, and is applied atomically.
        Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: query
        name: mode
        description: 'CSV only: the `mode` of all totals.'
        schema:
          type: string
          enum:
          - increment
          - cumulative
        required: false
      - in: query
        name: decimal
        description: 'CSV only: the decimal mark, if the file does not show it.'
        schema:
          type: string
          enum:
          - point
          - comma
        required: false
      - in: query
        name: dates
        description: 'CSV only: how to read 01/02/2027, if the file does not show it.'
        schema:
          type: string
          enum:
          - day_first
          - month_first
        required: false
      - in: query
        name: timezone
        description: 'CSV only: the IANA zone of times that name none.'
        schema:
          type: string
        required: false
      - in: query
        name: ignore
        description: 'CSV only: the headings of columns to skip, separated by commas.'
        schema:
          type: string
          maxLength: 500
        required: false
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              anyOf:
              - anyOf:
                - $ref: '#/components/schemas/AssignmentOutcome'
                - $ref: '#/components/schemas/UnitOutcome'
                - $ref: '#/components/schemas/ArmOutcome'
                - $ref: '#/components/schemas/Totals'
                - $ref: '#/components/schemas/AssignmentSearch'
                - $ref: '#/components/schemas/UnitSearch'
              - type: array
                minItems: 0
                maxItems: 10000
                description: Applied atomically.
                items:
                  anyOf:
                  - $ref: '#/components/schemas/AssignmentOutcome'
                  - $ref: '#/components/schemas/UnitOutcome'
                  - $ref: '#/components/schemas/ArmOutcome'
                  - $ref: '#/components/schemas/Totals'
                  - $ref: '#/components/schemas/AssignmentSearch'
                  - $ref: '#/components/schemas/UnitSearch'
            examples:
              assignment:
                value:
                  assignment: 5f3a9c1e-1
                  value: -0.4
              array:
                value:
                - unit: u1
                  value: 0.3
                - arm: b
                  value: 1.2
                  id: row-17
              totals:
                value:
                  arm: a
                  count: 1000
                  sum: 37
                  mode: increment
          text/csv:
            schema:
              type: string
            example: "arm,count,sum,mode\na,1000,37,increment\n"
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/OutcomesAnswer'
                - $ref: '#/components/schemas/BlindedOutcomesAnswer'
              example:
                accepted: 1
                duplicates: 0
                late: 0
                status: running
                decision: null
                progress: 0.0
                waiting_for: []
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/assignments/{assignment}/cancel:
    post:
      operationId: cancel_assignment
      tags:
      - The loop
      summary: Cancel an open assignment
      description: 'Its value might have been the worst, so it counts against any verdict until an admin
        vouches. Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: path
        name: assignment
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: 5f3a9c1e-1
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: false
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Reason'
            examples:
              reason:
                value:
                  reason: The sample was never run
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Assignment'
                - $ref: '#/components/schemas/BlindedAssignment'
              example:
                id: 5f3a9c1e-1
                arm: a
                unit: u1
                state: cancelled
                value: null
                assigned_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/units/{unit}:
    get:
      operationId: get_unit
      tags:
      - The loop
      summary: Look up a unit's assignment without enrolling it
      description: 'Roles: admin, analyst, runner.'
      x-roles:
      - admin
      - analyst
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: path
        name: unit
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: u1
        required: true
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/Assignment'
                - $ref: '#/components/schemas/BlindedAssignment'
              example:
                id: 5f3a9c1e-1
                arm: a
                unit: u1
                state: open
                value: null
                assigned_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/void:
    post:
      operationId: void_units
      tags:
      - The loop
      summary: Exclude units, such as bots, from a test
      description: 'They count neither as failures nor as open, and their outcomes are uncounted. Choose
        them by something other than their arm or outcome. A decision already made stays. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/VoidRequest'
            examples:
              bots:
                value:
                  units:
                  - u1
                  reason: A crawler
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Voided'
              example:
                voided: 1
                duplicates: 0
                unknown: 0
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/corrections:
    post:
      operationId: correct_outcome
      tags:
      - Corrections
      summary: Correct a counted outcome
      description: "The log keeps who, when, why and the old value, and the statistics are updated. A
        decision already made stays; the status's `decision_supported` says if the data still supports
        it. In a comparison, corrected totals hold the verdict until the other arms' are sent too. Roles:
        admin."
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Correction'
            examples:
              value:
                value:
                  assignment: 5f3a9c1e-1
                  value: 0.4
                  reason: A sign was lost
              totals:
                value:
                  position: 1000
                  count: 1000
                  sum: 73
                  reason: Digits were swapped
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Change'
              example:
                old:
                  value: -0.4
                new:
                  value: 0.4
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/close-arm:
    post:
      operationId: close_arm
      tags:
      - Trials
      summary: Close an arm manually
      description: 'It stays in the question. Untried doses above it cannot be reached while it is closed.
        Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ArmAction'
            examples:
              committee:
                value:
                  arm: b
                  reason: Advised by the safety committee
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/reopen-arm:
    post:
      operationId: reopen_arm
      tags:
      - Trials
      summary: Reopen an arm that was closed manually
      description: 'A dose that the overdose rule closed is a 409. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ArmAction'
            examples:
              supply:
                value:
                  arm: b
                  reason: A new batch has arrived
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/history:
    post:
      operationId: import_history
      tags:
      - Trials
      summary: Import cohorts that were treated elsewhere
      description: 'Send the whole history. Only the cohorts that the test does not have yet are added.
        Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/HistoryImport'
            examples:
              two_cohorts:
                value:
                  history: 1NNN 2NTN
                  reason: Treated before the move
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Test'
              example:
                id: latency-floor
                question:
                  type: threshold
                  of: min
                  threshold: 0.0
                arms:
                - id: a
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                - id: b
                  label: Blue button
                  payload:
                    colour: blue
                  observations: 0
                  open_assignments: 0
                  mean: null
                  interval:
                  - null
                  - null
                outcome:
                  family: gaussian
                  sigma: 1.0
                delta: 0.05
                epsilon: 0.0
                sampling:
                  rule: murphy
                stopping:
                  rule: mixture
                  max_observations: 5000
                summary: Is the lowest mean of 2 arms below or above 0, with at most a 5% chance of
                  a wrong verdict?
                status: running
                decision: null
                progress: 0.0
                archived: false
                observations: 0
                open_assignments: 0
                created_at: '2027-01-02T10:00:00.000Z'
                waiting_for: []
                assigned_by: service
                blinded: false
                rule_version: 1
                forecast: null
                warnings: []
                log_hash: 9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e
                decision_supported: null
                voided: 0
                defaulted: 0
                dropped: 0
                vouched: false
                late: 0
                interval:
                - null
                - null
                interval_level: 0.9
                updated_at: '2027-01-02T10:00:00.000Z'
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/assignments/{assignment}/not-evaluable:
    post:
      operationId: mark_not_evaluable
      tags:
      - Trials
      summary: Mark a patient not evaluable
      description: 'Another patient fills the cohort slot. A toxicity, reported before or after, still
        counts. Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: path
        name: assignment
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: 5f3a9c1e-1
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/Justified'
            examples:
              withdrew:
                value:
                  reason: Withdrew consent on day 2
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/PatientRecord'
                - $ref: '#/components/schemas/BlindedPatientRecord'
              example:
                assignment: 5f3a9c1e-1
                arm: a
                toxicity: false
                evaluable: true
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/assignments/{assignment}/dose-given:
    post:
      operationId: record_dose_given
      tags:
      - Trials
      summary: Record the dose that a patient was actually given
      description: "The patient's toxicity and value count for that arm. Roles: admin, runner."
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: path
        name: assignment
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: 5f3a9c1e-1
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ArmAction'
            examples:
              error:
                value:
                  arm: a
                  reason: The pharmacy sent the lower dose
      responses:
        '200':
          description: OK. The second schema is the blinded one, for a runner.
          content:
            application/json:
              schema:
                anyOf:
                - $ref: '#/components/schemas/PatientRecord'
                - $ref: '#/components/schemas/BlindedPatientRecord'
              example:
                assignment: 5f3a9c1e-1
                arm: a
                toxicity: false
                evaluable: true
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/assignments/{assignment}/correct-toxicity:
    post:
      operationId: correct_toxicity
      tags:
      - Trials
      summary: Correct a patient's toxicity
      description: 'Removing one evaluates its dose again, which may reopen it. A decision already made
        stays. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: path
        name: assignment
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: 5f3a9c1e-1
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ToxicityCorrection'
            examples:
              regraded:
                value:
                  toxicity: false
                  reason: Regraded on review
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/PatientRecord'
              example:
                assignment: 5f3a9c1e-1
                arm: a
                toxicity: false
                evaluable: true
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/allocation:
    get:
      operationId: get_allocation
      tags:
      - Allocations
      summary: Read the arms' current probabilities
      description: 'Only for `best_arm` and `beats_control` tests that the service assigns. Cache the
        response, and send its ETag in If-None-Match. An old version stays valid to bucket by and report
        against. Roles: admin, analyst, runner.'
      x-roles:
      - admin
      - analyst
      - runner
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Allocation'
              example:
                version: 1
                status: running
                salt: 5f3a9c1e
                arms:
                - id: a
                  probability: 0.5
                  below: 0.5
                  payload: null
                - id: b
                  probability: 0.5
                  below: 1.0
                  payload:
                    colour: blue
                enrolling: true
                serve: null
        '304':
          description: Not Modified
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/tests/{test_id}/export:
    get:
      operationId: export_log
      tags:
      - Files
      summary: Download a test's log, as of the time of the request
      description: 'In JSON Lines, the first line holds the design, the rule version and, for an admin,
        the seed. Roles: admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters:
      - in: path
        name: test_id
        schema:
          type: string
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        example: latency-floor
        required: true
      - in: query
        name: format
        description: CSV, or JSON Lines.
        schema:
          type: string
          default: csv
          enum:
          - csv
          - jsonl
        required: false
      responses:
        '200':
          description: OK
          content:
            text/csv:
              schema:
                type: string
              example: "seq,at,by,kind,assignment,unit,arm,allocation,id,value,count,sum,mode,details,transaction,request,hash\n"
            application/jsonl:
              schema:
                type: string
              example: "{\"seq\":2,\"at\":\"2027-01-02T10:00:00.000Z\",\"by\":\"admin\",\"transaction\"\
                :2,\"request\":null,\"hash\":\"9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e9c1e\"\
                ,\"kind\":\"assigned\",\"data\":{\"assignment\":\"5f3a9c1e-1\",\"arm\":\"a\"}}\n"
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/webhooks:
    post:
      operationId: create_webhook
      tags:
      - Webhooks
      summary: Create a webhook
      description: 'From now on each decision and warning is sent to it, in the Standard Webhooks format.
        Keep `secret`: only a retry with the same Idempotency-Key shows it again. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/WebhookRequest'
            examples:
              all_tests:
                value:
                  url: https://hooks.example/murphy
              one_test:
                value:
                  url: https://hooks.example/murphy
                  test: latency-floor
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhook'
              example:
                id: wh-5f0c1d7e9a3b42c68d10
                url: https://hooks.example/murphy
                test: null
                created_at: '2027-01-02T10:00:00.000Z'
                owner: admin
                suspension: null
                pending: 0
                delivered: 0
                failed: 0
                next_attempt_at: null
                last_attempt_at: null
                last_error: null
                secret: whsec_…
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: list_webhooks
      tags:
      - Webhooks
      summary: List webhooks with the state of their deliveries, oldest first
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the previous page.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/WebhookPage'
              example:
                webhooks:
                - id: wh-5f0c1d7e9a3b42c68d10
                  url: https://hooks.example/murphy
                  test: null
                  created_at: '2027-01-02T10:00:00.000Z'
                  owner: admin
                  suspension: null
                  pending: 0
                  delivered: 0
                  failed: 0
                  next_attempt_at: null
                  last_attempt_at: null
                  last_error: null
                next_cursor: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/webhooks/{webhook_id}/adopt:
    post:
      operationId: adopt_webhook
      tags:
      - Webhooks
      summary: Adopt a webhook
      description: 'This ends any suspension, and the calling key becomes its owner. Its pending and failed
        messages are sent. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: webhook_id
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: alerts
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Webhook'
              example:
                id: wh-5f0c1d7e9a3b42c68d10
                url: https://hooks.example/murphy
                test: null
                created_at: '2027-01-02T10:00:00.000Z'
                owner: admin
                suspension: null
                pending: 0
                delivered: 0
                failed: 0
                next_attempt_at: null
                last_attempt_at: null
                last_error: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/webhooks/{webhook_id}/rotate-secret:
    post:
      operationId: rotate_webhook_secret
      tags:
      - Webhooks
      summary: Replace a webhook's secret
      description: 'The new `secret` signs every later attempt. Each call, a retry too, generates another.
        Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: webhook_id
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: alerts
        required: true
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewWebhook'
              example:
                id: wh-5f0c1d7e9a3b42c68d10
                url: https://hooks.example/murphy
                test: null
                created_at: '2027-01-02T10:00:00.000Z'
                owner: admin
                suspension: null
                pending: 0
                delivered: 0
                failed: 0
                next_attempt_at: null
                last_attempt_at: null
                last_error: null
                secret: whsec_…
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/webhooks/{webhook_id}:
    delete:
      operationId: delete_webhook
      tags:
      - Webhooks
      summary: Delete a webhook and its pending messages
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: webhook_id
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: alerts
        required: true
      responses:
        '204':
          description: No Content
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /ofrep/v1/evaluate/flags/{key}:
    post:
      operationId: evaluate_flag
      tags:
      - OpenFeature
      summary: Evaluate a test as a flag, enrolling the unit
      description: "Like `next` with `targetingKey` as the unit. A paused, full or stopped test serves
        its winner, else its control, else an error, on which the SDK uses the caller's default. Roles:
        admin, runner."
      x-roles:
      - admin
      - runner
      parameters:
      - in: path
        name: key
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: latency-floor
        required: true
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/FlagRequest'
            examples:
              unit:
                value:
                  context:
                    targetingKey: u1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FlagValue'
              example:
                key: latency-floor
                value: a
                variant: a
                reason: SPLIT
                metadata:
                  status: running
                  assignment: 5f3a9c1e-1
        '400':
          description: Bad Request
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FlagFailure'
              example:
                key: latency-floor
                errorCode: TARGETING_KEY_MISSING
                errorDetails: Give the unit's id as the context's targetingKey.
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          description: Not Found
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FlagFailure'
              example:
                key: latency-floor
                errorCode: FLAG_NOT_FOUND
                errorDetails: There is no test with this id.
            application/problem+json:
              schema:
                $ref: '#/components/schemas/Problem'
              example:
                type: about:blank
                title: Not Found
                status: 404
                detail: There is no such test, assignment or unit.
                errors: []
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /ofrep/v1/evaluate/flags:
    post:
      operationId: evaluate_flags
      tags:
      - OpenFeature
      summary: Evaluate all flags, enrolling the unit in none
      description: 'A test that has not enrolled the unit gives its control, or is left out if it has
        none. Roles: admin, runner.'
      x-roles:
      - admin
      - runner
      parameters:
      - in: query
        name: flagConfigEtag
        description: Ignored, since every evaluation reads the current state.
        schema:
          type: string
        required: false
      - in: query
        name: flagConfigLastModified
        description: Ignored, since every evaluation reads the current state.
        schema:
          type: string
        required: false
      - in: header
        name: If-None-Match
        schema:
          type: string
        description: The ETag of an earlier response. If it matches, a 304.
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/BulkFlagRequest'
            examples:
              unit:
                value:
                  context:
                    targetingKey: u1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FlagValues'
              example:
                flags:
                - key: latency-floor
                  value: a
                  variant: a
                  reason: SPLIT
                  metadata:
                    status: running
                    assignment: 5f3a9c1e-1
        '304':
          description: Not Modified
        '400':
          description: Bad Request
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/FlagFailure'
              example:
                errorCode: TARGETING_KEY_MISSING
                errorDetails: Give the unit's id as the context's targetingKey.
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/search/analyze:
    post:
      operationId: analyze_search
      tags:
      - Search
      summary: Analyse a search structure
      description: 'Gives the cheapest strategy, and the samples needed to learn one within `epsilon`
        of it. Nothing is stored. Roles: admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/AnalysisRequest'
            examples:
              plan:
                value:
                  structure:
                    experiments:
                    - id: fuse
                      cost: 1
                      probability: 0.5
                    - id: wiring
                      cost: 4
                      estimate: 0.25
                    goal:
                      or:
                      - fuse
                      - wiring
                  epsilon: 0.5
              price:
                value:
                  structure:
                    experiments:
                    - id: fuse
                      cost: 1
                      probability: 0.5
                    - id: wiring
                      cost: 4
                      estimate: 0.25
                    goal:
                      or:
                      - fuse
                      - wiring
                  strategy:
                    form: order
                    order:
                    - wiring
                    - fuse
              next:
                value:
                  structure:
                    experiments:
                    - id: fuse
                      cost: 1
                      probability: 0.5
                    - id: wiring
                      cost: 4
                      estimate: 0.25
                    goal:
                      or:
                      - fuse
                      - wiring
                  results:
                    fuse: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Analysis'
              example:
                unknown: 1
                max_cost: 5.0
                max_cost_is_exact: true
                samples: null
                missing_estimates: []
                strategy:
                  form: order
                  order:
                  - fuse
                  - wiring
                expected_cost: 3.0
                optimal: true
                lower_bound: 3.0
                method: ratio_order
                submitted:
                  expected_cost: 4.75
                  saving: 1.75
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/simulations:
    post:
      operationId: simulate_test
      tags:
      - Planning
      summary: Simulate a test
      description: 'Runs the design many times at the given means, on the functions that live tests use.
        Gives the sample size, the verdicts, the error rate and the allocation. Nothing is stored. Roles:
        admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/SimulationRequest'
            examples:
              prompt:
                value:
                  test:
                    question:
                      type: threshold
                      of: max
                      threshold: 0.5
                    arms:
                    - a
                    - b
                    stopping:
                      max_observations: 200
                  means:
                    a: 0.3
                    b: 0.8
                  runs: 100
                  budget: 30
              late:
                value:
                  test:
                    question:
                      type: threshold
                      of: max
                      threshold: 0.5
                    arms:
                    - a
                    - b
                    stopping:
                      max_observations: 200
                  means:
                    a: 0.3
                    b: 0.8
                  runs: 100
                  budget: 30
                  batch: 5
                  delay:
                    by_value:
                    - at_most: 0
                      assignments: 20
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Simulation'
              example:
                summary: Is the highest mean of 2 arms below or above 0.5, with at most a 5% chance
                  of a wrong verdict?
                seed: 1
                runs: 100
                cut_short: 0
                observations:
                  mean: 22.83
                  standard_error: 1.45
                  mean_at_least: 22.83
                  p10: 10
                  median: 17
                  p90: 41
                  p99: 71
                  quantile_errors:
                    p10: 0.5
                    median: 1.5
                    p90: 4.5
                    p99: 3.5
                  histogram:
                  - low: 9
                    high: 44
                    share: 0.91
                  - low: 45
                    high: 80
                    share: 0.09
                verdicts:
                  below: 0.0
                  above: 1.0
                  inconclusive: 0.0
                answers:
                  a: 0.0
                  b: 0.99
                error_rate: 0.0
                error_rate_interval:
                - 0.0
                - 0.036
                allocation:
                  a: 0.104
                  b: 0.896
                budget: 30
                within_budget: 0.76
                standard_errors:
                  verdicts:
                    below: 0.0
                    above: 0.0
                    inconclusive: 0.0
                  answers:
                    a: 0.0
                    b: 0.01
                  error_rate: 0.0
                  allocation:
                    a: 0.009
                    b: 0.009
                  within_budget: 0.043
                characteristic_time: 5.188
                lower_bound: 13.749
                oracle_weights:
                  a: 0.0
                  b: 1.0
                notes: []
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/dose-protocols:
    post:
      operationId: tabulate_dose_protocol
      tags:
      - Protocols
      summary: Tabulate a dose trial's rules
      description: "Gives BOIN's boundary table, and the dose that follows each result of the next cohorts.
        Nothing is stored. For operating characteristics, use POST /v1/simulations. Roles: admin, analyst."
      x-roles:
      - admin
      - analyst
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/ProtocolRequest'
            examples:
              next_patient:
                value:
                  target: 0.3
                  doses: 5
                  patients: 1
                  history: 1NNN
                  cohort_sizes:
                  - 1
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Protocol'
              example:
                escalation_rate: 0.2365
                deescalation_rate: 0.3585
                boundaries:
                - patients: 1
                  escalate_at_most: 0
                  deescalate_at_least: 1
                  eliminate_at_least: null
                now:
                  cohorts: 1NNN
                  next_dose: 2
                  closed_from: null
                  selected_dose: 1
                paths:
                - cohorts: 2N
                  next_dose: 3
                  closed_from: null
                  selected_dose: 2
                - cohorts: 2T
                  next_dose: 1
                  closed_from: null
                  selected_dose: 1
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/keys:
    post:
      operationId: create_key
      tags:
      - Keys
      summary: Create a key
      description: 'Keep `secret`: only its hash is stored, so a retry cannot show it and is a 409. Roles:
        admin.'
      x-roles:
      - admin
      parameters:
      - in: header
        name: Idempotency-Key
        schema:
          type: string
          description: Unique text such as a UUID, bare or quoted. A retry with the same key and
            body takes effect once, whichever API key sends it.
          pattern: ^[^\x00-\x1f]{1,200}$
      requestBody:
        required: true
        content:
          application/json:
            schema:
              $ref: '#/components/schemas/KeyRequest'
            examples:
              one_test:
                value:
                  name: site-1
                  role: runner
                  tests:
                  - latency-floor
              all_tests:
                value:
                  name: dashboard
                  role: analyst
      responses:
        '201':
          description: Created
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/NewKey'
              example:
                name: site-1
                role: runner
                tests:
                - latency-floor
                created_at: '2027-01-02T10:00:00.000Z'
                created_by: admin
                revoked_at: null
                revoked_by: null
                owner: admin
                suspension: null
                secret: murphy_…
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '413':
          $ref: '#/components/responses/Problem413'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
    get:
      operationId: list_keys
      tags:
      - Keys
      summary: List keys, revoked ones too, oldest first
      description: 'Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: query
        name: limit
        schema:
          type: integer
          default: 100
          minimum: 1
          maximum: 1000
        required: false
      - in: query
        name: cursor
        description: The `next_cursor` of the previous page.
        schema:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
        required: false
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/KeyPage'
              example:
                keys:
                - name: site-1
                  role: runner
                  tests:
                  - latency-floor
                  created_at: '2027-01-02T10:00:00.000Z'
                  created_by: admin
                  revoked_at: null
                  revoked_by: null
                  owner: admin
                  suspension: null
                next_cursor: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/keys/{key_name}/revoke:
    post:
      operationId: revoke_key
      tags:
      - Keys
      summary: Revoke a key permanently
      description: 'Every worker rejects it from its next request on. Its name cannot be reused. The keys
        and webhooks that it owns, directly or not, are suspended, except for the calling key and its
        own. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: key_name
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: site-1
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
              example:
                name: site-1
                role: runner
                tests:
                - latency-floor
                created_at: '2027-01-02T10:00:00.000Z'
                created_by: admin
                revoked_at: '2027-01-02T10:00:00.000Z'
                revoked_by: admin
                owner: admin
                suspension: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /v1/keys/{key_name}/confirm:
    post:
      operationId: confirm_key
      tags:
      - Keys
      summary: Confirm a key
      description: 'This ends any suspension, and the calling key becomes its owner. Roles: admin.'
      x-roles:
      - admin
      parameters:
      - in: path
        name: key_name
        schema:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        example: site-1
        required: true
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Key'
              example:
                name: site-1
                role: runner
                tests:
                - latency-floor
                created_at: '2027-01-02T10:00:00.000Z'
                created_by: admin
                revoked_at: null
                revoked_by: null
                owner: admin
                suspension: null
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '404':
          $ref: '#/components/responses/Problem404'
        '409':
          $ref: '#/components/responses/Problem409'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
  /health:
    get:
      operationId: check_health
      tags:
      - Service
      summary: Check that the server is ready for requests
      description: Its database responds within 2 s and has this release's schema, and it is not
        shutting down.
      security: []
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '503':
          $ref: '#/components/responses/Problem503'
  /health/live:
    get:
      operationId: check_liveness
      tags:
      - Service
      summary: Check that the server responds, whatever the state of its database
      security: []
      parameters: []
      responses:
        '200':
          description: OK
          content:
            application/json:
              schema:
                $ref: '#/components/schemas/Health'
              example:
                status: ok
        '503':
          $ref: '#/components/responses/Problem503'
  /metrics:
    get:
      operationId: read_metrics
      tags:
      - Service
      summary: Read this node's metrics, in Prometheus's text format
      description: 'Roles: admin, analyst.'
      x-roles:
      - admin
      - analyst
      parameters: []
      responses:
        '200':
          description: OK
          content:
            text/plain:
              schema:
                type: string
              example: "murphy_requests_total{operation=\"next_arm\",status=\"200\"} 42.0\n"
        '401':
          $ref: '#/components/responses/Problem401'
        '403':
          $ref: '#/components/responses/Problem403'
        '422':
          $ref: '#/components/responses/Problem422'
        '503':
          $ref: '#/components/responses/Problem503'
tags:
- name: Tests
  description: A test is a question about arms, and the evidence gathered so far.
- name: The loop
  description: Ask for an arm, observe it, report, until `status` is `stopped`.
- name: Corrections
  description: Correcting a recorded outcome.
- name: Trials
  description: Safety actions in a dose trial.
- name: Allocations
  description: Bucket users yourself, with no call on each page view.
- name: Files
  description: The log as a file. To upload CSV, see the route for outcomes.
- name: Webhooks
  description: Notifications of decisions and warnings.
- name: OpenFeature
  description: Fetch a unit's arm with an OpenFeature SDK.
- name: Search
  description: The cheapest order of checks that have costs and probabilities.
- name: Planning
  description: What a test will cost, before it starts.
- name: Protocols
  description: Tables for a dose trial's protocol.
- name: Keys
  description: Named keys, each with a role and perhaps limited to given tests.
- name: Service
  description: The server's own state.
openapi: 3.1.0
components:
  schemas:
    Fault:
      type: object
      properties:
        pointer:
          type: string
          description: A JSON pointer into the request's body.
        parameter:
          type: string
          description: A query parameter or a header.
        detail:
          type: string
          description: The error at that location, and its fix.
      required:
      - detail
    Problem:
      type: object
      properties:
        type:
          type: string
        title:
          type: string
        status:
          type: integer
        detail:
          type: string
        errors:
          type: array
          items:
            $ref: '#/components/schemas/Fault'
      required:
      - detail
      - errors
      - status
      - title
      - type
      description: An RFC 9457 problem.
    MinNode:
      type: object
      properties:
        id:
          type: string
          description: Names a move. By default the root's Nth child is `move-N`.
          pattern: ^[^\x00-\x1f]{1,200}$
        min:
          type: array
          minItems: 1
          maxItems: 10000
          description: Each a node, or the id of a leaf.
          items:
            anyOf:
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
            - $ref: '#/components/schemas/MaxNode'
            - $ref: '#/components/schemas/MinNode'
      required:
      - min
      additionalProperties: false
      description: Its value is the lowest of its children's.
    MaxNode:
      type: object
      properties:
        id:
          type: string
          description: Names a move. By default the root's Nth child is `move-N`.
          pattern: ^[^\x00-\x1f]{1,200}$
        max:
          type: array
          minItems: 1
          maxItems: 10000
          description: Each a node, or the id of a leaf.
          items:
            anyOf:
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
            - $ref: '#/components/schemas/MaxNode'
            - $ref: '#/components/schemas/MinNode'
      required:
      - max
      additionalProperties: false
      description: Its value is the highest of its children's.
    ThresholdQuestion:
      type: object
      properties:
        type:
          type: string
          enum:
          - threshold
        of:
          type: string
          enum:
          - min
          - max
          description: "Which arm's mean: the lowest or the highest."
        tree:
          description: 'In place of `of`: the tree whose value is in question. Its leaves are the arms.'
          anyOf:
          - $ref: '#/components/schemas/MaxNode'
          - $ref: '#/components/schemas/MinNode'
        threshold:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: "In the outcome's units: 0.2 for a rate of 20%."
      required:
      - threshold
      - type
      additionalProperties: false
      description: Is the lowest, or highest, mean below or above a threshold? Or the value of a
        tree?
    Experiment:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
        probability:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: The known probability of success.
        estimate:
          type: number
          minimum: 0.0
          maximum: 1.0
          description: An estimate of an unknown probability.
        successes:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: 'With `trials`: the counts that estimate an unknown probability.'
        trials:
          type: integer
          minimum: 0
          maximum: 1000000000000
        after:
          type: array
          minItems: 0
          maxItems: 20000
          description: It may run once these have run.
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
        requires:
          type: array
          minItems: 0
          maxItems: 20000
          description: It may run once these have succeeded, and fails if one fails.
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
        cost_following:
          type: object
          description: Its cost directly after the named experiment.
          additionalProperties:
            type: number
            minimum: 0.0
            maximum: 1000000000000000.0
      required:
      - cost
      - id
      additionalProperties: false
      description: Without `probability`, an experiment is unknown and counts towards n.
    NotGoal:
      type: object
      properties:
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Paid once, when the first experiment under this gate runs.
        not:
          anyOf:
          - type: string
            pattern: ^[^\x00-\x1f]{1,200}$
          - $ref: '#/components/schemas/AndGoal'
          - $ref: '#/components/schemas/OrGoal'
          - $ref: '#/components/schemas/AtLeastGoal'
          - $ref: '#/components/schemas/NotGoal'
      required:
      - not
      additionalProperties: false
    AtLeastGoal:
      type: object
      properties:
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Paid once, when the first experiment under this gate runs.
        at_least:
          type: integer
          minimum: 1
          maximum: 20000
        of:
          type: array
          minItems: 1
          maxItems: 20000
          items:
            anyOf:
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
            - $ref: '#/components/schemas/AndGoal'
            - $ref: '#/components/schemas/OrGoal'
            - $ref: '#/components/schemas/AtLeastGoal'
            - $ref: '#/components/schemas/NotGoal'
      required:
      - at_least
      - of
      additionalProperties: false
    OrGoal:
      type: object
      properties:
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Paid once, when the first experiment under this gate runs.
        or:
          type: array
          minItems: 1
          maxItems: 20000
          items:
            anyOf:
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
            - $ref: '#/components/schemas/AndGoal'
            - $ref: '#/components/schemas/OrGoal'
            - $ref: '#/components/schemas/AtLeastGoal'
            - $ref: '#/components/schemas/NotGoal'
      required:
      - or
      additionalProperties: false
    AndGoal:
      type: object
      properties:
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: Paid once, when the first experiment under this gate runs.
        and:
          type: array
          minItems: 1
          maxItems: 20000
          items:
            anyOf:
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
            - $ref: '#/components/schemas/AndGoal'
            - $ref: '#/components/schemas/OrGoal'
            - $ref: '#/components/schemas/AtLeastGoal'
            - $ref: '#/components/schemas/NotGoal'
      required:
      - and
      additionalProperties: false
    TableRow:
      type: object
      properties:
        when:
          type: object
          description: 'Results that decide the goal: true is a success.'
          additionalProperties:
            type: boolean
        result:
          type: string
          enum:
          - success
          - failure
      required:
      - result
      - when
      additionalProperties: false
    TableGoal:
      type: object
      properties:
        table:
          type: array
          minItems: 1
          maxItems: 5000
          items:
            $ref: '#/components/schemas/TableRow'
        otherwise:
          type: string
          enum:
          - success
          - failure
          description: The result when no row fits.
      required:
      - table
      additionalProperties: false
    Setup:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
        experiments:
          type: array
          minItems: 1
          maxItems: 20000
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - cost
      - experiments
      additionalProperties: false
      description: A cost paid once, when the first of its experiments runs.
    SequenceCost:
      type: object
      properties:
        sequence:
          type: array
          minItems: 1
          maxItems: 40
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
        cost:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
      required:
      - cost
      - sequence
      additionalProperties: false
      description: The whole cost so far of a search that began with exactly this sequence.
    Structure:
      type: object
      properties:
        experiments:
          type: array
          minItems: 1
          maxItems: 20000
          items:
            $ref: '#/components/schemas/Experiment'
        goal:
          anyOf:
          - type: string
            pattern: ^[^\x00-\x1f]{1,200}$
          - $ref: '#/components/schemas/AndGoal'
          - $ref: '#/components/schemas/OrGoal'
          - $ref: '#/components/schemas/AtLeastGoal'
          - $ref: '#/components/schemas/NotGoal'
          - $ref: '#/components/schemas/TableGoal'
        setups:
          type: array
          minItems: 0
          maxItems: 20000
          items:
            $ref: '#/components/schemas/Setup'
        sequence_costs:
          type: array
          minItems: 0
          maxItems: 20000
          items:
            $ref: '#/components/schemas/SequenceCost'
      required:
      - experiments
      - goal
      additionalProperties: false
    BestStrategyQuestion:
      type: object
      properties:
        type:
          type: string
          enum:
          - best_strategy
        structure:
          description: Its unknown experiments are the arms.
          $ref: '#/components/schemas/Structure'
        mode:
          type: string
          default: samples
          enum:
          - samples
          - searches
          description: '`samples` to try one experiment at a time, `searches` to learn from whole searches.'
      required:
      - structure
      - type
      additionalProperties: false
      description: Which strategy for a search costs at most epsilon more than the best?
    BestMoveQuestion:
      type: object
      properties:
        type:
          type: string
          enum:
          - best_move
        tree:
          description: The root's children are the moves. Its leaves are the arms.
          anyOf:
          - $ref: '#/components/schemas/MaxNode'
          - $ref: '#/components/schemas/MinNode'
      required:
      - tree
      - type
      additionalProperties: false
      description: Which move at the root of a tree is within epsilon of the best?
    BestArmQuestion:
      type: object
      properties:
        goal:
          type: string
          default: max
          enum:
          - max
          - min
          description: Whether a higher or a lower mean is better.
        type:
          type: string
          enum:
          - best_arm
        control:
          type: string
          description: An arm to measure lifts from, and to serve when there is no winner.
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - type
      additionalProperties: false
      description: Which arm is within epsilon of the best?
    BeatsControlQuestion:
      type: object
      properties:
        goal:
          type: string
          default: max
          enum:
          - max
          - min
          description: Whether a higher or a lower mean is better.
        type:
          type: string
          enum:
          - beats_control
        control:
          type: string
          description: The id of one of the arms.
          pattern: ^[^\x00-\x1f]{1,200}$
        margin:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: By how much, in the outcome's units. Negative for non-inferiority.
        relative_margin:
          type: number
          minimum: -1.0
          maximum: 100.0
          description: "In place of `margin`: 0.05 for 5% of the control's mean."
      required:
      - control
      - type
      additionalProperties: false
      description: Does any arm beat the control? In an A/A test, "yes" has probability at most
        delta.
    ToleratedDoseQuestion:
      type: object
      properties:
        type:
          type: string
          enum:
          - tolerated_dose
        target:
          type: number
          minimum: 0.05
          maximum: 0.6
          description: 'A rate of toxicity: 0.3 for 30%.'
      required:
      - target
      - type
      additionalProperties: false
      description: Which dose has toxicity nearest the target?
    OutcomeModel:
      type: object
      properties:
        family:
          type: string
          default: bernoulli
          enum:
          - bernoulli
          - gaussian
          - poisson
          - exponential
          - bounded
        sigma:
          type: number
          minimum: 1.0e-15
          maximum: 1000000000000000.0
          description: 'Gaussian only: the standard deviation, if known.'
        low:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: 'Bounded only: the minimum possible value.'
        high:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: 'Bounded only: the maximum possible value.'
        window_seconds:
          type: number
          minimum: 0.0
          maximum: 316224000.0
          description: How long an assignment stays open.
        default:
          description: The value of an outcome unreported when the window ends, or "missing" to drop
            it.
          anyOf:
          - type: string
            enum:
            - missing
          - type:
            - number
            - boolean
            minimum: -1000000000000000.0
            maximum: 1000000000000000.0
        grace_seconds:
          type: number
          minimum: 0.0
          maximum: 316224000.0
          description: How late an outcome may arrive, if its `at` is inside the window.
        repeat:
          type: string
          enum:
          - first
          - sum
          description: "A unit's several outcomes: `first` (if left out) keeps one, `sum` adds up its
            window's."
      additionalProperties: false
      description: What one observation looks like, and how long it may take.
    Sampling:
      type: object
      properties:
        rule:
          type: string
          enum:
          - boin
          - certificate
          - fixed
          - lcb
          - murphy
          - thompson
          - uniform
          description: By default `certificate` for a strategy, and otherwise `murphy`.
        weights:
          type: object
          description: "With `fixed`: each arm's weight, whoever assigns the arms."
          additionalProperties:
            type: number
            minimum: 1.0e-06
            maximum: 1000000000.0
        min_share:
          type: number
          minimum: 0.0
          maximum: 0.5
          description: The minimum share of traffic for every arm, even one ruled out.
        min_control_share:
          type: number
          minimum: 0.0
          maximum: 0.99
          description: The minimum share of traffic for the control.
      additionalProperties: false
    Stopping:
      type: object
      properties:
        rule:
          type: string
          default: mixture
          enum:
          - mixture
          - aggregate
          - glrt
          - box
        min_observations:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: No verdict before this many.
        max_observations:
          type: integer
          minimum: 1
          maximum: 1000000000000
          description: Stop as inconclusive here. Open assignments count towards it.
        min_seconds:
          type: number
          minimum: 0.0
          maximum: 316224000.0
          description: No verdict until this long after the first assignment or outcome.
        expected_effect:
          type: number
          minimum: 1.0e-15
          maximum: 1000000000000000.0
          description: The effect size to plan for. It changes speed, never the error bound.
      additionalProperties: false
    Safety:
      type: object
      properties:
        target:
          type: number
          minimum: 0.05
          maximum: 0.6
          description: The highest acceptable rate of toxicity.
        cohort_size:
          type: integer
          minimum: 1
          maximum: 100
          description: Patients at the dose in each cohort. 3 if left out.
        controls:
          type: integer
          minimum: 1
          maximum: 100
          description: Further patients in each cohort who get the control. Half its size if left
            out.
        cleared:
          type: boolean
          enum:
          - true
          description: Every dose is known to be safe, so there is no guard.
      additionalProperties: false
      description: 'Required with doses: a target for the guard, or `cleared`.'
    Arm:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        label:
          type: string
          maxLength: 1000
          description: For people. Send the design again to change it.
        dose:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: In any unit. List doses from the lowest up. A control needs none.
        payload:
          description: Any JSON. `next` returns it with the arm.
      required:
      - id
      additionalProperties: false
    Design:
      type: object
      properties:
        id:
          type: string
          description: Generated if left out.
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
        question:
          anyOf:
          - $ref: '#/components/schemas/ThresholdQuestion'
          - $ref: '#/components/schemas/BestStrategyQuestion'
          - $ref: '#/components/schemas/BestMoveQuestion'
          - $ref: '#/components/schemas/BestArmQuestion'
          - $ref: '#/components/schemas/BeatsControlQuestion'
          - $ref: '#/components/schemas/ToleratedDoseQuestion'
        outcome:
          $ref: '#/components/schemas/OutcomeModel'
        delta:
          type: number
          default: 0.05
          minimum: 1.0e-100
          maximum: 0.5
          description: The maximum probability of a wrong result.
        epsilon:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 1000000000000000.0
          description: A tolerance, in the outcome's units, or in cost for a strategy.
        sampling:
          $ref: '#/components/schemas/Sampling'
        stopping:
          $ref: '#/components/schemas/Stopping'
        assigned_by:
          type: string
          default: service
          enum:
          - service
          - caller
          description: '`caller` if your own system picks the arms.'
        safety:
          $ref: '#/components/schemas/Safety'
        blinded:
          type: boolean
          default: false
          description: Hide interim results from keys with the role `runner`.
        arms:
          type: array
          minItems: 1
          maxItems: 10000
          description: Each an id, or an object. Required unless the question supplies the arms.
          items:
            anyOf:
            - $ref: '#/components/schemas/Arm'
            - type: string
              pattern: ^[^\x00-\x1f]{1,200}$
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: Makes the draws repeatable. Secret and random if left out.
      required:
      - question
      additionalProperties: false
    StrategyNode:
      type: object
      properties:
        id:
          type: integer
          minimum: 0
          maximum: 1000000000000
        experiment:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        on_success:
          anyOf:
          - type: string
            enum:
            - success
            - failure
          - type: integer
            minimum: 0
            maximum: 1000000000000
            description: A node's id.
        on_failure:
          anyOf:
          - type: string
            enum:
            - success
            - failure
          - type: integer
            minimum: 0
            maximum: 1000000000000
            description: A node's id.
      required:
      - experiment
      - id
      - on_failure
      - on_success
      additionalProperties: false
    GraphStrategy:
      type: object
      properties:
        form:
          type: string
          enum:
          - graph
        root:
          anyOf:
          - type: string
            enum:
            - success
            - failure
          - type: integer
            minimum: 0
            maximum: 1000000000000
            description: A node's id.
        nodes:
          type: array
          minItems: 0
          maxItems: 100000
          items:
            $ref: '#/components/schemas/StrategyNode'
      required:
      - form
      - nodes
      - root
      additionalProperties: false
    OrderStrategy:
      type: object
      properties:
        form:
          type: string
          enum:
          - order
        order:
          type: array
          minItems: 0
          maxItems: 20000
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - form
      - order
      additionalProperties: false
      description: Run the first experiment that may run and is still needed, until the goal is
        decided.
    Decision:
      type: object
      properties:
        strategy:
          description: '`best_strategy` only: the best so far. Absent until the first review.'
          anyOf:
          - $ref: '#/components/schemas/GraphStrategy'
          - $ref: '#/components/schemas/OrderStrategy'
        expected_cost:
          type: number
          description: The strategy's cost at the current estimates.
        regret_bound:
          type: number
          description: Bounds its cost above the optimum, at 1 − delta.
        verdict:
          type: string
          enum:
          - above
          - beats_control
          - below
          - dose_selected
          - no_tolerated_dose
          - none_beats_control
          - strategy
          - winner
          - inconclusive
        arm:
          type:
          - string
          - 'null'
          description: The arm or move that the verdict names, if any.
        reason:
          type: string
          enum:
          - evidence
          - max_observations
          - manual
          - safety
          - closed_arms
        guarantee:
          type: string
          enum:
          - exact
          - asymptotic
          - none
        observations:
          type: integer
        at:
          type: string
          format: date-time
        summary:
          type: string
          description: What was shown, and at what error bound.
        assumes:
          type: array
          description: What the guarantee rests on.
          items:
            type: string
      required:
      - arm
      - assumes
      - at
      - guarantee
      - observations
      - reason
      - summary
      - verdict
      description: Made once, and never changed.
    Wait:
      type: object
      properties:
        reason:
          type: string
          enum:
          - resume
          - min_seconds
          - min_observations
          - open_assignments
          - max_observations
          - data
          - review
          - traffic_mismatch
          - lost_assignments
          - failures
          - cohort
          - closed_dose
          - closed_arms
          - withdrawals
          - corrections
          - uneven_revisions
          - unequal_lateness
          - restore
          - period
        detail:
          type: string
      required:
      - detail
      - reason
    Forecast:
      type: object
      properties:
        remaining_observations:
          type:
          - integer
          - 'null'
          description: The median, if the means so far are right. Null if no verdict is in sight.
        verdict_unlikely:
          type: boolean
          description: Whether even an optimistic effect gives no verdict.
        detail:
          type: string
      required:
      - detail
      - remaining_observations
      - verdict_unlikely
      description: A rough estimate. It has no effect on the test.
    TestWarning:
      type: object
      properties:
        kind:
          type: string
        detail:
          type: string
        acknowledged:
          type: boolean
      required:
      - acknowledged
      - detail
      - kind
    MoveStatus:
      type: object
      properties:
        id:
          type: string
        observations:
          type: integer
          description: Of all its leaves.
        interval:
          type: array
          minItems: 2
          maxItems: 2
          description: For the move's true value, valid at all times. An unbounded end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - id
      - interval
      - observations
    ArmStatus:
      type: object
      properties:
        id:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        label:
          type: string
          maxLength: 1000
          description: For people. Send the design again to change it.
        dose:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: In any unit. List doses from the lowest up. A control needs none.
        payload:
          description: Any JSON. `next` returns it with the arm.
        observations:
          type: integer
        open_assignments:
          type: integer
        mean:
          type:
          - number
          - 'null'
          description: Of the outcomes so far; null with none.
        interval:
          type: array
          minItems: 2
          maxItems: 2
          description: For the arm's true mean, valid at all times. An unbounded end is null.
          items:
            type:
            - number
            - 'null'
        evaluated:
          type: integer
          description: 'Under a guard: toxicity known.'
        toxicities:
          type: integer
        estimated_toxicity:
          type:
          - number
          - 'null'
          description: BOIN's. Null if untried, closed or a control.
        closed:
          type:
          - string
          - 'null'
          description: '`overdose`, `by_hand`, or null while open.'
        ruled_out:
          type: boolean
          description: 'In a comparison: shown not best, or no better.'
        lift:
          type:
          - number
          - 'null'
          description: Mean minus the control's; time-averaged under drift.
        lift_interval:
          type: array
          minItems: 2
          maxItems: 2
          description: For the true lift, valid at all times. An unbounded end is null.
          items:
            type:
            - number
            - 'null'
      required:
      - id
      - interval
      - mean
      - observations
      - open_assignments
      additionalProperties: false
    TrialStatus:
      type: object
      properties:
        history:
          type: string
          description: The evaluated patients, such as `1NNN 2NTN`.
        nearest_target:
          type:
          - string
          - 'null'
          description: The arm that BOIN would select now.
        certified:
          type: array
          description: The arms shown under the target, at delta.
          items:
            type: string
        provisionally_closed:
          type: array
          description: Closed arms that the rest of their cohort may yet reopen.
          items:
            type: string
        awaiting_toxicity:
          type: array
          description: Assignments.
          items:
            type: string
        at_closed_arms:
          type: array
          description: Those of them whose arm has closed.
          items:
            type: string
        not_evaluable:
          type: integer
          description: Patients so marked, cancelled or voided.
        chosen_dose_closed:
          type: boolean
          description: Whether the decision's arm is now closed.
      required:
      - at_closed_arms
      - awaiting_toxicity
      - certified
      - chosen_dose_closed
      - history
      - nearest_target
      - not_evaluable
      - provisionally_closed
      description: A guarded test's safety, kept up to date after the stop too.
    Test:
      type: object
      properties:
        id:
          type: string
        question:
          anyOf:
          - $ref: '#/components/schemas/ThresholdQuestion'
          - $ref: '#/components/schemas/BestStrategyQuestion'
          - $ref: '#/components/schemas/BestMoveQuestion'
          - $ref: '#/components/schemas/BestArmQuestion'
          - $ref: '#/components/schemas/BeatsControlQuestion'
          - $ref: '#/components/schemas/ToleratedDoseQuestion'
        outcome:
          $ref: '#/components/schemas/OutcomeModel'
        delta:
          type: number
          default: 0.05
          minimum: 1.0e-100
          maximum: 0.5
          description: The maximum probability of a wrong result.
        epsilon:
          type: number
          default: 0.0
          minimum: 0.0
          maximum: 1000000000000000.0
          description: A tolerance, in the outcome's units, or in cost for a strategy.
        sampling:
          $ref: '#/components/schemas/Sampling'
        stopping:
          $ref: '#/components/schemas/Stopping'
        assigned_by:
          type: string
          default: service
          enum:
          - service
          - caller
          description: '`caller` if your own system picks the arms.'
        safety:
          $ref: '#/components/schemas/Safety'
        blinded:
          type: boolean
          default: false
          description: Hide interim results from keys with the role `runner`.
        strategy:
          description: '`best_strategy` only: the best so far. Absent until the first review.'
          anyOf:
          - $ref: '#/components/schemas/GraphStrategy'
          - $ref: '#/components/schemas/OrderStrategy'
        expected_cost:
          type: number
          description: The strategy's cost at the current estimates.
        regret_bound:
          type: number
          description: Bounds its cost above the optimum, at 1 − delta.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        progress:
          type: number
          description: The log evidence as a share of what a verdict needs, 0 to 1.
        waiting_for:
          type: array
          description: What blocks a verdict, besides more evidence.
          items:
            $ref: '#/components/schemas/Wait'
        summary:
          type: string
          description: The question as a plain sentence.
        archived:
          type: boolean
        observations:
          type: integer
        open_assignments:
          type: integer
        created_at:
          type: string
          format: date-time
        rule_version:
          type: integer
          description: The test keeps this version through upgrades.
        forecast:
          description: Null without data, and once stopped.
          anyOf:
          - $ref: '#/components/schemas/Forecast'
          - type: 'null'
        defaulted:
          type: integer
          description: Assignments that expired and took the default value.
        dropped:
          type: integer
          description: Assignments cancelled, or expired as "missing".
        vouched:
          type: boolean
          description: Whether an admin has vouched that dropping biases nothing.
        voided:
          type: integer
          description: Assignments excluded, such as those of bots.
        warnings:
          type: array
          items:
            $ref: '#/components/schemas/TestWarning'
        late:
          type: integer
          description: Outcomes that missed their window.
        interval:
          type:
          - array
          - 'null'
          minItems: 2
          maxItems: 2
          description: For the mean that the question is about. An unbounded end is null.
          items:
            type:
            - number
            - 'null'
        interval_level:
          type: number
          description: The coverage of each interval.
        moves:
          type: array
          description: '`best_move` only.'
          items:
            $ref: '#/components/schemas/MoveStatus'
        arms:
          type: array
          items:
            $ref: '#/components/schemas/ArmStatus'
        trial:
          $ref: '#/components/schemas/TrialStatus'
        decision_supported:
          type:
          - boolean
          - 'null'
          description: 'After a correction or voiding: whether the data still gives the verdict.'
        log_hash:
          type: string
          description: The last log entry's. Keep a copy to check an export by.
        updated_at:
          type: string
          format: date-time
      required:
      - archived
      - arms
      - created_at
      - decision
      - decision_supported
      - defaulted
      - dropped
      - forecast
      - id
      - interval
      - interval_level
      - late
      - log_hash
      - observations
      - open_assignments
      - progress
      - question
      - rule_version
      - status
      - summary
      - updated_at
      - voided
      - vouched
      - waiting_for
      - warnings
    TestSummary:
      type: object
      properties:
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        progress:
          type: number
          description: The log evidence as a share of what a verdict needs, 0 to 1.
        id:
          type: string
        summary:
          type: string
          description: The question as a plain sentence.
        archived:
          type: boolean
        observations:
          type: integer
        open_assignments:
          type: integer
        created_at:
          type: string
          format: date-time
      required:
      - archived
      - created_at
      - decision
      - id
      - observations
      - open_assignments
      - progress
      - status
      - summary
    TestPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        tests:
          type: array
          items:
            $ref: '#/components/schemas/TestSummary'
      required:
      - next_cursor
      - tests
    RunnerTestSummary:
      type: object
      properties:
        id:
          type: string
        summary:
          type: string
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        archived:
          type: boolean
        created_at:
          type: string
          format: date-time
      required:
      - archived
      - created_at
      - id
      - status
      - summary
      description: The fields of a test in a runner's list.
    RunnerTestPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        tests:
          type: array
          items:
            $ref: '#/components/schemas/RunnerTestSummary'
      required:
      - next_cursor
      - tests
    BlindedDecision:
      type: object
      properties:
        verdict:
          type: string
        arm:
          type:
          - string
          - 'null'
        reason:
          type: string
        at:
          type: string
          format: date-time
      required:
      - arm
      - at
      - reason
      - verdict
    BlindedWait:
      type: object
      properties:
        reason:
          type: string
          enum:
          - resume
          - open_assignments
          - max_observations
          - closed_arms
          - cohort
          - closed_dose
        detail:
          type: string
      required:
      - detail
      - reason
    BlindedArm:
      type: object
      properties:
        id:
          type: string
        label:
          type:
          - string
          - 'null'
        payload: {}
        dose:
          type: number
      required:
      - id
    BlindedTest:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/BlindedDecision'
          - type: 'null'
        waiting_for:
          type: array
          items:
            $ref: '#/components/schemas/BlindedWait'
        id:
          type: string
        summary:
          type: string
        archived:
          type: boolean
        created_at:
          type: string
          format: date-time
        outcome:
          type: object
          description: The design's outcome model.
          additionalProperties: {}
        assigned_by:
          type: string
        arms:
          type: array
          items:
            $ref: '#/components/schemas/BlindedArm'
      required:
      - archived
      - arms
      - assigned_by
      - blinded
      - created_at
      - decision
      - id
      - outcome
      - status
      - summary
      - waiting_for
    LogEntry:
      type: object
      properties:
        seq:
          type: integer
          description: Counts from 1, without gaps.
        at:
          type: string
          format: date-time
        by:
          type: string
          description: The key's name, or `murphy` for the service itself.
        kind:
          type: string
        data:
          type: object
          additionalProperties: {}
        transaction:
          type: integer
          description: The `seq` of the first entry written with it.
        request:
          type:
          - integer
          - 'null'
          description: Which request of that transaction, if any.
        hash:
          type: string
          description: SHA-256 of this entry and the hash before it.
      required:
      - at
      - by
      - data
      - hash
      - kind
      - request
      - seq
      - transaction
    LogPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        entries:
          type: array
          items:
            $ref: '#/components/schemas/LogEntry'
      required:
      - entries
      - next_cursor
    EvidencePoint:
      type: object
      properties:
        at:
          type: string
          format: date-time
        observations:
          type: integer
        progress:
          type: number
          description: A verdict needs 1.
      required:
      - at
      - observations
      - progress
    TrafficPoint:
      type: object
      properties:
        at:
          type: string
          format: date-time
        arm:
          type: string
        count:
          type: integer
          description: Times `stride`, it estimates the traffic that it stands for.
      required:
      - arm
      - at
      - count
    LogSample:
      type: object
      properties:
        stride:
          type: integer
          description: One entry in this many was read. At 1, all were.
        evidence:
          type: array
          description: Evaluations, oldest first.
          items:
            $ref: '#/components/schemas/EvidencePoint'
        traffic:
          type: array
          description: Assignments, and outcomes that had none, oldest first.
          items:
            $ref: '#/components/schemas/TrafficPoint'
        latest:
          type: array
          description: The last entries, newest first.
          items:
            $ref: '#/components/schemas/LogEntry'
      required:
      - evidence
      - latest
      - stride
      - traffic
    Reason:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          description: Kept in the log.
      additionalProperties: false
    AssignmentOutcome:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        value:
          type:
          - number
          - boolean
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: '`true` and `false` are 1 and 0. Required, unless there is a toxicity.'
        at:
          type: string
          format: date-time
          description: When it happened. Outside the window, it is late. Needed during the grace.
        toxicity:
          type: boolean
          description: In a guarded dose test. It may come before or after the value.
        assignment:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - assignment
      additionalProperties: false
      description: Settles an assignment. The same value again is a duplicate; another is a 409.
    UnitOutcome:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        value:
          type:
          - number
          - boolean
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: '`true` and `false` are 1 and 0. Required, unless there is a toxicity.'
        at:
          type: string
          format: date-time
          description: When it happened. Outside the window, it is late. Needed during the grace.
        toxicity:
          type: boolean
          description: In a guarded dose test. It may come before or after the value.
        unit:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - unit
      additionalProperties: false
      description: Settles a unit's assignment. Later outcomes follow the design's `outcome.repeat`.
    ArmOutcome:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        value:
          type:
          - number
          - boolean
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: '`true` and `false` are 1 and 0.'
        at:
          type: string
          format: date-time
          description: When it happened. Outside the window, it is late. Needed during the grace.
        arm:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        allocation:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: The allocation that you bucketed by. The request must then cover all of its
            arms.
      required:
      - arm
      - value
      additionalProperties: false
      description: Settles the arm's one open assignment or, with none open, is an observation of
        its own.
    Totals:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        arm:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        allocation:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: The allocation that you bucketed by. The request must then cover all of its
            arms.
        count:
          type: integer
          minimum: 0
          maximum: 1000000000000
        sum:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
        variance:
          type: number
          minimum: 0.0
          maximum: 1.0e+30
          description: With the divisor count − 1. Needed for `bounded`, and for `gaussian` without
            `sigma`. Without it, other families but `bernoulli` take many totals to decide.
        skewness:
          type: number
          minimum: -1000000.0
          maximum: 1000000.0
          description: Helps `gaussian` without `sigma` to trust totals sooner.
        mode:
          type: string
          enum:
          - increment
          - cumulative
          description: "`increment` for new outcomes, `cumulative` for all of the arm's outcomes so far."
      required:
      - arm
      - count
      - mode
      - sum
      additionalProperties: false
      description: Many outcomes of one arm, all of them final.
    AssignmentSearch:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        results:
          type: object
          minLength: 1
          description: Whether each experiment that ran succeeded, by id.
          additionalProperties:
            type: boolean
        cut_short:
          type: boolean
          description: The search ended before the goal was decided.
        at:
          type: string
          format: date-time
          description: When it ended. Needed during the grace period.
        assignment:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - assignment
      - results
      additionalProperties: false
      description: Settles a search. The same results again are a duplicate; others are a 409.
    UnitSearch:
      type: object
      properties:
        id:
          type: string
          description: Your own id for this outcome, so that a retry counts once.
          pattern: ^[^\x00-\x1f]{1,200}$
        results:
          type: object
          minLength: 1
          description: Whether each experiment that ran succeeded, by id.
          additionalProperties:
            type: boolean
        cut_short:
          type: boolean
          description: The search ended before the goal was decided.
        at:
          type: string
          format: date-time
          description: When it ended. Needed during the grace period.
        unit:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - results
      - unit
      additionalProperties: false
      description: Settles a unit's search. The unit's later reports are duplicates.
    NextRequest:
      type: object
      properties:
        unit:
          type: string
          description: A user or patient. A unit keeps its arm.
          pattern: ^[^\x00-\x1f]{1,200}$
        outcome:
          description: An outcome to report first, in the same request.
          anyOf:
          - $ref: '#/components/schemas/AssignmentOutcome'
          - $ref: '#/components/schemas/UnitOutcome'
          - $ref: '#/components/schemas/ArmOutcome'
          - $ref: '#/components/schemas/Totals'
          - $ref: '#/components/schemas/AssignmentSearch'
          - $ref: '#/components/schemas/UnitSearch'
      additionalProperties: false
    OutcomeCounts:
      type: object
      properties:
        accepted:
          type: integer
          description: Items counted. Totals are one item.
        duplicates:
          type: integer
          description: Items that were counted before.
        late:
          type: integer
          description: 'Items that missed their window: logged, not counted.'
      required:
      - accepted
      - duplicates
      - late
    NextAnswer:
      type: object
      properties:
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        progress:
          type: number
          description: The log evidence as a share of what a verdict needs, 0 to 1.
        waiting_for:
          type: array
          description: What blocks a verdict, besides more evidence.
          items:
            $ref: '#/components/schemas/Wait'
        assignment:
          type:
          - string
          - 'null'
          description: Null when the test assigns no more.
        assignment_state:
          type:
          - string
          - 'null'
          description: "`open`, unless a returning unit's assignment has closed."
        arm:
          type:
          - string
          - 'null'
          description: After a `winner` verdict, the winner.
        payload:
          description: The arm's payload.
        strategy:
          description: For a search, the strategy to follow. `arm` is then null.
          anyOf:
          - $ref: '#/components/schemas/GraphStrategy'
          - $ref: '#/components/schemas/OrderStrategy'
        outcome:
          description: What became of the request's outcome.
          $ref: '#/components/schemas/OutcomeCounts'
      required:
      - arm
      - assignment
      - assignment_state
      - decision
      - payload
      - progress
      - status
      - waiting_for
    BlindedNextAnswer:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/BlindedDecision'
          - type: 'null'
        waiting_for:
          type: array
          items:
            $ref: '#/components/schemas/BlindedWait'
        assignment:
          type:
          - string
          - 'null'
        assignment_state:
          type:
          - string
          - 'null'
        arm:
          type:
          - string
          - 'null'
        payload: {}
        strategy:
          type: object
          additionalProperties: {}
        outcome:
          $ref: '#/components/schemas/OutcomeCounts'
      required:
      - arm
      - assignment
      - assignment_state
      - blinded
      - decision
      - payload
      - status
      - waiting_for
    CountRequest:
      type: object
      properties:
        count:
          type: integer
          minimum: 1
          maximum: 10000
      required:
      - count
      additionalProperties: false
    UnitsRequest:
      type: object
      properties:
        units:
          type: array
          minItems: 1
          maxItems: 10000
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - units
      additionalProperties: false
    BatchOffer:
      type: object
      properties:
        id:
          type: string
        arm:
          type:
          - string
          - 'null'
          description: Null for a search.
        state:
          type: string
          enum:
          - open
          - settled
          - pooled
          - defaulted
          - missing
          - cancelled
          - voided
        unit:
          type: string
        strategy:
          type: integer
          description: 'For a search: an index into `strategies`.'
      required:
      - arm
      - id
      - state
    AssignmentsAnswer:
      type: object
      properties:
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        progress:
          type: number
          description: The log evidence as a share of what a verdict needs, 0 to 1.
        waiting_for:
          type: array
          description: What blocks a verdict, besides more evidence.
          items:
            $ref: '#/components/schemas/Wait'
        assignments:
          type: array
          description: Fewer than requested if paused, stopped or full.
          items:
            $ref: '#/components/schemas/BatchOffer'
        strategies:
          type: array
          description: For searches to follow.
          items:
            anyOf:
            - $ref: '#/components/schemas/GraphStrategy'
            - $ref: '#/components/schemas/OrderStrategy'
      required:
      - assignments
      - decision
      - progress
      - status
      - waiting_for
    BlindedOffer:
      type: object
      properties:
        id:
          type: string
        arm:
          type:
          - string
          - 'null'
        state:
          type: string
          enum:
          - open
          - closed
        unit:
          type: string
        strategy:
          type: integer
      required:
      - arm
      - id
      - state
    BlindedAssignmentsAnswer:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/BlindedDecision'
          - type: 'null'
        waiting_for:
          type: array
          items:
            $ref: '#/components/schemas/BlindedWait'
        assignments:
          type: array
          items:
            $ref: '#/components/schemas/BlindedOffer'
        strategies:
          type: array
          items:
            type: object
            additionalProperties: {}
      required:
      - assignments
      - blinded
      - decision
      - status
      - waiting_for
    OutcomesAnswer:
      type: object
      properties:
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/Decision'
          - type: 'null'
        progress:
          type: number
          description: The log evidence as a share of what a verdict needs, 0 to 1.
        waiting_for:
          type: array
          description: What blocks a verdict, besides more evidence.
          items:
            $ref: '#/components/schemas/Wait'
        accepted:
          type: integer
          description: Items counted. Totals are one item.
        duplicates:
          type: integer
          description: Items that were counted before.
        late:
          type: integer
          description: 'Items that missed their window: logged, not counted.'
      required:
      - accepted
      - decision
      - duplicates
      - late
      - progress
      - status
      - waiting_for
    BlindedOutcomesAnswer:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        decision:
          description: Null until the test stops.
          anyOf:
          - $ref: '#/components/schemas/BlindedDecision'
          - type: 'null'
        waiting_for:
          type: array
          items:
            $ref: '#/components/schemas/BlindedWait'
        accepted:
          type: integer
          description: Items counted. Totals are one item.
        duplicates:
          type: integer
          description: Items that were counted before.
        late:
          type: integer
          description: 'Items that missed their window: logged, not counted.'
      required:
      - accepted
      - blinded
      - decision
      - duplicates
      - late
      - status
      - waiting_for
    Assignment:
      type: object
      properties:
        id:
          type: string
        arm:
          type:
          - string
          - 'null'
          description: Null for a search.
        state:
          type: string
          enum:
          - open
          - settled
          - pooled
          - defaulted
          - missing
          - cancelled
          - voided
        unit:
          type: string
        arm_closed:
          type: boolean
          description: "A guarded test's unit: if true, do not give it."
        value:
          type:
          - number
          - 'null'
        assigned_at:
          type: string
          format: date-time
      required:
      - arm
      - assigned_at
      - id
      - state
      - value
    AssignmentPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        assignments:
          type: array
          items:
            $ref: '#/components/schemas/Assignment'
      required:
      - assignments
      - next_cursor
    BlindedAssignment:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        id:
          type: string
        arm:
          type:
          - string
          - 'null'
        state:
          type: string
          enum:
          - open
          - closed
        unit:
          type: string
        arm_closed:
          type: boolean
          description: "A guarded test's unit: if true, do not give it."
        assigned_at:
          type: string
          format: date-time
      required:
      - arm
      - assigned_at
      - blinded
      - id
      - state
    BlindedAssignmentPage:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        assignments:
          type: array
          items:
            $ref: '#/components/schemas/BlindedAssignment'
      required:
      - assignments
      - blinded
      - next_cursor
    VoidRequest:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          description: Kept in the log.
        units:
          type: array
          minItems: 0
          maxItems: 10000
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
        assignments:
          type: array
          minItems: 0
          maxItems: 10000
          items:
            type: string
            pattern: ^[^\x00-\x1f]{1,200}$
      additionalProperties: false
    Voided:
      type: object
      properties:
        voided:
          type: integer
        duplicates:
          type: integer
          description: Voided before.
        unknown:
          type: integer
          description: Not in this test.
      required:
      - duplicates
      - unknown
      - voided
    Correction:
      type: object
      properties:
        assignment:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        unit:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
        position:
          type: integer
          minimum: 1
          maximum: 2000000000000000
          description: 'From the log: all the outcomes that one request sent for one arm.'
        allocation:
          type: integer
          minimum: 1
          maximum: 2147483647
          description: With `position`, if they were reported against one.
        value:
          type:
          - number
          - boolean
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
        results:
          type: object
          description: 'For a search: all its results.'
          additionalProperties:
            type: boolean
        cut_short:
          type: boolean
        count:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: With `position` and `sum`. 0 takes the outcomes out.
        sum:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
        variance:
          type: number
          minimum: 0.0
          maximum: 1.0e+30
        reason:
          type: string
          maxLength: 1000
          description: Why. Kept in the log.
      required:
      - reason
      additionalProperties: false
      description: Name what to correct, and give what it should have been.
    Change:
      type: object
      properties:
        old:
          type: object
          description: A `value`, a `count` and `sum`, or `results`.
          additionalProperties: {}
        new:
          type: object
          additionalProperties: {}
      required:
      - new
      - old
    ArmAction:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          pattern: \s*\S
          description: Kept in the log.
        arm:
          type: string
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - arm
      - reason
      additionalProperties: false
    HistoryImport:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          pattern: \s*\S
          description: Kept in the log.
        history:
          type: string
          maxLength: 20000
          description: The whole history so far, such as `1NNN 2NTN`.
      required:
      - history
      - reason
      additionalProperties: false
    Justified:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          pattern: \s*\S
          description: Kept in the log.
      required:
      - reason
      additionalProperties: false
    PatientRecord:
      type: object
      properties:
        assignment:
          type: string
        arm:
          type: string
          description: The one that was given.
        toxicity:
          type:
          - boolean
          - 'null'
          description: Null until it is reported.
        evaluable:
          type: boolean
      required:
      - arm
      - assignment
      - evaluable
      - toxicity
    BlindedPatientRecord:
      type: object
      properties:
        blinded:
          type: boolean
          description: Always true.
        assignment:
          type: string
        arm:
          type: string
        evaluable:
          type: boolean
      required:
      - arm
      - assignment
      - blinded
      - evaluable
    ToxicityCorrection:
      type: object
      properties:
        reason:
          type: string
          maxLength: 1000
          pattern: \s*\S
          description: Kept in the log.
        toxicity:
          type: boolean
      required:
      - reason
      - toxicity
      additionalProperties: false
    Bucket:
      type: object
      properties:
        id:
          type: string
        probability:
          type: number
        below:
          type: number
          description: A unit gets the first arm whose `below` exceeds its hash.
        payload: {}
      required:
      - below
      - id
      - payload
      - probability
    Allocation:
      type: object
      properties:
        version:
          type: integer
          description: Keep it with each new unit, and report against it.
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        salt:
          type: string
          description: "A unit's hash is SHA-256 of `salt:unit`: its first 48 bits ÷ 2⁴⁸."
        arms:
          type: array
          items:
            $ref: '#/components/schemas/Bucket'
        enrolling:
          type: boolean
          description: False while the test is paused, full or stopped.
        serve:
          type:
          - string
          - 'null'
          description: 'Unless enrolling: the winner, else the control.'
      required:
      - arms
      - enrolling
      - salt
      - serve
      - status
      - version
    WebhookRequest:
      type: object
      properties:
        url:
          type: string
          maxLength: 1000
          description: Where to POST. Its address must be public, unless the operator allows its
            host.
        test:
          type: string
          description: Only this test's events. Without it, those of all tests.
          pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
      required:
      - url
      additionalProperties: false
    NewWebhook:
      type: object
      properties:
        id:
          type: string
        url:
          type: string
        test:
          type:
          - string
          - 'null'
          description: Null for all tests.
        created_at:
          type: string
          format: date-time
        owner:
          type:
          - string
          - 'null'
          description: The key that created or last adopted it. Null if release 0.1.0 created it.
        suspension:
          type:
          - string
          - 'null'
          enum:
          - owner_revoked
          - restored
          - endpoint_gone
          - secret_unreadable
          - null
          description: Why nothing is sent. Its messages stay pending.
        pending:
          type: integer
          description: Messages that wait for an attempt.
        delivered:
          type: integer
          description: Messages that were answered with a 2xx.
        failed:
          type: integer
          description: Messages whose every attempt failed.
        next_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Null if suspended, or with nothing pending.
        last_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
        last_error:
          type:
          - string
          - 'null'
          description: Why the last attempt failed, if it did.
        secret:
          type: string
          description: Verifies the signatures. It is not shown again.
      required:
      - created_at
      - delivered
      - failed
      - id
      - last_attempt_at
      - last_error
      - next_attempt_at
      - owner
      - pending
      - secret
      - suspension
      - test
      - url
    Webhook:
      type: object
      properties:
        id:
          type: string
        url:
          type: string
        test:
          type:
          - string
          - 'null'
          description: Null for all tests.
        created_at:
          type: string
          format: date-time
        owner:
          type:
          - string
          - 'null'
          description: The key that created or last adopted it. Null if release 0.1.0 created it.
        suspension:
          type:
          - string
          - 'null'
          enum:
          - owner_revoked
          - restored
          - endpoint_gone
          - secret_unreadable
          - null
          description: Why nothing is sent. Its messages stay pending.
        pending:
          type: integer
          description: Messages that wait for an attempt.
        delivered:
          type: integer
          description: Messages that were answered with a 2xx.
        failed:
          type: integer
          description: Messages whose every attempt failed.
        next_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
          description: Null if suspended, or with nothing pending.
        last_attempt_at:
          type:
          - string
          - 'null'
          format: date-time
        last_error:
          type:
          - string
          - 'null'
          description: Why the last attempt failed, if it did.
      required:
      - created_at
      - delivered
      - failed
      - id
      - last_attempt_at
      - last_error
      - next_attempt_at
      - owner
      - pending
      - suspension
      - test
      - url
    WebhookPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        webhooks:
          type: array
          items:
            $ref: '#/components/schemas/Webhook'
      required:
      - next_cursor
      - webhooks
    FlagContext:
      type: object
      properties:
        targetingKey:
          type: string
          description: The unit.
          pattern: ^[^\x00-\x1f]{1,200}$
      required:
      - targetingKey
      description: Other attributes are ignored.
    FlagRequest:
      type: object
      properties:
        context:
          $ref: '#/components/schemas/FlagContext'
      required:
      - context
    FlagMetadata:
      type: object
      properties:
        status:
          type: string
          enum:
          - running
          - paused
          - stopped
        assignment:
          type: string
          description: Present when the reason is `SPLIT`.
      required:
      - status
    FlagValue:
      type: object
      properties:
        key:
          type: string
          description: The test's id.
        value:
          description: The arm's payload, or else its id.
        variant:
          type: string
          description: The arm's id.
        reason:
          type: string
          enum:
          - SPLIT
          - STATIC
          - DISABLED
          - UNKNOWN
        metadata:
          $ref: '#/components/schemas/FlagMetadata'
      required:
      - key
      - metadata
      - reason
      - value
      - variant
    FlagFailure:
      type: object
      properties:
        key:
          type: string
          description: Absent from a bulk evaluation.
        errorCode:
          type: string
          enum:
          - PARSE_ERROR
          - TARGETING_KEY_MISSING
          - INVALID_CONTEXT
          - FLAG_NOT_FOUND
          - GENERAL
        errorDetails:
          type: string
      required:
      - errorCode
      - errorDetails
    BulkFlagContext:
      type: object
      properties:
        targetingKey:
          type: string
          description: The unit.
          pattern: ^[^\x00-\x1f]{1,200}$
        flags:
          description: An array of up to 500 ids selects those tests, if it is empty or names one
            that the key can see. Any other value is ignored. By default, all but the archived.
      required:
      - targetingKey
    BulkFlagRequest:
      type: object
      properties:
        context:
          $ref: '#/components/schemas/BulkFlagContext'
      required:
      - context
    FlagValues:
      type: object
      properties:
        flags:
          type: array
          items:
            $ref: '#/components/schemas/FlagValue'
      required:
      - flags
    AnalysisRequest:
      type: object
      properties:
        structure:
          $ref: '#/components/schemas/Structure'
        epsilon:
          type: number
          minimum: 1.0e-15
          maximum: 1000000000000000.0
          description: The excess cost to plan samples for.
        delta:
          type: number
          default: 0.05
          minimum: 1.0e-100
          maximum: 0.5
          description: The maximum probability of a wrong result.
        time_limit:
          type: number
          default: 10.0
          minimum: 0.01
          maximum: 60.0
          description: Seconds to search for, where no fast solver applies.
        strategy_class:
          type: string
          default: any
          enum:
          - any
          - depth_first
        strategy:
          description: Your own strategy or order, to compute its expected cost.
          anyOf:
          - $ref: '#/components/schemas/GraphStrategy'
          - $ref: '#/components/schemas/OrderStrategy'
        results:
          type: object
          description: The results so far, in the order run, to get the next step.
          additionalProperties:
            type: boolean
        mermaid:
          type: boolean
          default: false
          description: Also draw the strategy as a flowchart.
      required:
      - structure
      additionalProperties: false
    TheoremPlan:
      type: object
      properties:
        per_experiment:
          type: integer
        total:
          type: integer
      required:
      - per_experiment
      - total
      description: N(I; ε, δ) of Orponen and Greiner. These integers may exceed 2⁶⁴.
    TightPlan:
      type: object
      properties:
        per_experiment:
          type: object
          additionalProperties:
            type: integer
        total:
          type: integer
        method:
          type: string
      required:
      - method
      - per_experiment
      - total
      description: Fewer samples with the same guarantee.
    Samples:
      type: object
      properties:
        theorem:
          $ref: '#/components/schemas/TheoremPlan'
        tight:
          $ref: '#/components/schemas/TightPlan'
        epsilon_after_plan:
          type: number
          description: '`epsilon` plus the gap to `lower_bound`. It holds only for estimates from a full
            plan.'
      required:
      - theorem
      - tight
    Regret:
      type: object
      properties:
        bound:
          type: number
          description: The most that the strategy's true cost exceeds the optimum by.
        confidence:
          type: number
        method:
          type: string
      required:
      - bound
      - confidence
      - method
    Price:
      type: object
      properties:
        expected_cost:
          type: number
        saving:
          type: number
          description: What the returned strategy saves on each search.
      required:
      - expected_cost
      - saving
    NextStep:
      type: object
      properties:
        experiment:
          type:
          - string
          - 'null'
          description: Null once the goal is decided.
        result:
          type:
          - string
          - 'null'
          enum:
          - success
          - failure
          - null
        expected_cost:
          type: number
          description: Of what remains.
        optimal:
          type: boolean
      required:
      - expected_cost
      - experiment
      - optimal
      - result
    Analysis:
      type: object
      properties:
        unknown:
          type: integer
          description: n, the number of unknown probabilities.
        max_cost:
          type: number
          description: C, the most expensive way to run all the experiments.
        max_cost_is_exact:
          type: boolean
          description: If not, C is an upper bound, which is safe.
        samples:
          description: Null without `epsilon`.
          anyOf:
          - $ref: '#/components/schemas/Samples'
          - type: 'null'
        missing_estimates:
          type: array
          description: While any experiment is listed here, there is no strategy.
          items:
            type: string
        strategy:
          anyOf:
          - $ref: '#/components/schemas/GraphStrategy'
          - $ref: '#/components/schemas/OrderStrategy'
          - type: 'null'
        expected_cost:
          type:
          - number
          - 'null'
          description: At the given probabilities and estimates.
        optimal:
          type: boolean
          description: True only when proved.
        lower_bound:
          type:
          - number
          - 'null'
          description: No strategy costs less.
        method:
          type:
          - string
          - 'null'
        regret:
          description: When experiments have counts.
          $ref: '#/components/schemas/Regret'
        submitted:
          description: When the request has a `strategy`.
          $ref: '#/components/schemas/Price'
        next:
          description: When the request has `results`.
          $ref: '#/components/schemas/NextStep'
        mermaid:
          type:
          - string
          - 'null'
          description: On request. Null if too large to draw.
      required:
      - expected_cost
      - lower_bound
      - max_cost
      - max_cost_is_exact
      - method
      - missing_estimates
      - optimal
      - samples
      - strategy
      - unknown
    GrowingBatch:
      type: object
      properties:
        size:
          type: integer
          default: 1
          minimum: 1
          maximum: 10000
          description: The minimum size.
        growth:
          type: number
          minimum: 0.0
          maximum: 10.0
          description: A batch is this share of all the assignments so far.
        largest:
          type: integer
          default: 10000
          minimum: 1
          maximum: 10000
          description: The maximum size.
      required:
      - growth
      additionalProperties: false
    DelayByValue:
      type: object
      properties:
        at_least:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
        at_most:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
        assignments:
          type: integer
          minimum: 0
          maximum: 100000
          description: Added for outcomes in this range.
      required:
      - assignments
      additionalProperties: false
    Delay:
      type: object
      properties:
        assignments:
          type: integer
          minimum: 0
          maximum: 100000
          description: For every outcome.
        by_arm:
          type: object
          description: Added for these arms.
          additionalProperties:
            type: integer
            minimum: 0
            maximum: 100000
        by_value:
          type: array
          minItems: 0
          maxItems: 20
          items:
            $ref: '#/components/schemas/DelayByValue'
      additionalProperties: false
      description: How many further assignments are made before an outcome is reported. The parts
        add up.
    Swing:
      type: object
      properties:
        amplitude:
          type: number
          minimum: 0.0
          maximum: 1000000000000000.0
          description: In the outcome's units.
        period:
          type: number
          minimum: 2.0
          maximum: 1000000000000000.0
          description: In assignments.
      required:
      - amplitude
      - period
      additionalProperties: false
      description: A sine wave that starts at zero and rises first.
    Step:
      type: object
      properties:
        change:
          type: number
          minimum: -1000000000000000.0
          maximum: 1000000000000000.0
          description: In the outcome's units.
        after:
          type: integer
          minimum: 0
          maximum: 1000000000000
          description: The number of assignments before the change.
      required:
      - after
      - change
      additionalProperties: false
    Drift:
      type: object
      properties:
        swing:
          $ref: '#/components/schemas/Swing'
        step:
          $ref: '#/components/schemas/Step'
      additionalProperties: false
      description: Added to every arm's mean.
    SimulationRequest:
      type: object
      properties:
        test:
          description: As for POST /v1/tests.
          $ref: '#/components/schemas/Design'
        means:
          type: object
          description: Each arm's true mean.
          additionalProperties:
            type: number
            minimum: -1000000000000000.0
            maximum: 1000000000000000.0
        toxicities:
          type: object
          description: Each arm's true rate of toxicity, for a guarded question of efficacy. For
            `tolerated_dose`, give these as `means`.
          additionalProperties:
            type: number
            minimum: 0.0
            maximum: 1.0
        sigma:
          type: number
          minimum: 1.0e-15
          maximum: 1000000000000000.0
          description: The outcomes' standard deviation, for `bounded`, or `gaussian` without a
            sigma.
        runs:
          type: integer
          minimum: 1
          maximum: 100000
          description: By default 1,000, or 100 for `best_arm` and `beats_control` with a guard,
            delay, drift, sigma or outcomes that have no range.
        seed:
          type: integer
          minimum: 0
          maximum: 9223372036854775807
          description: By default the test's seed, or else 1.
        budget:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: The sample size for `within_budget`.
        batch:
          description: The assignments drawn, and then reported, in each request. By default 1,
            which for `best_arm` and `beats_control` grows by 5%.
          anyOf:
          - $ref: '#/components/schemas/GrowingBatch'
          - type: integer
            minimum: 1
            maximum: 10000
        delay:
          $ref: '#/components/schemas/Delay'
        drift:
          $ref: '#/components/schemas/Drift'
        cap:
          type: integer
          minimum: 1
          maximum: 1000000000
          description: Cut runs short here. By default the largest of the budget, the maximum and
            1,000,000 (100,000,000 for `best_arm` and `beats_control`).
        time_limit:
          type: number
          default: 20.0
          minimum: 0.0
          maximum: 60.0
          description: Cut runs short after this many seconds.
      required:
      - means
      - test
      additionalProperties: false
    SizeBin:
      type: object
      properties:
        low:
          type: integer
        high:
          type: integer
          description: Inclusive.
        share:
          type: number
          description: Of all runs. One that was cut short is in no bin.
      required:
      - high
      - low
      - share
    SampleSizes:
      type: object
      properties:
        mean:
          type:
          - number
          - 'null'
        standard_error:
          type:
          - number
          - 'null'
          description: Of the mean.
        mean_at_least:
          type: number
          description: Counts a run cut short at the size that it reached.
        p10:
          type:
          - integer
          - 'null'
        median:
          type:
          - integer
          - 'null'
        p90:
          type:
          - integer
          - 'null'
        p99:
          type:
          - integer
          - 'null'
        quantile_errors:
          type: object
          description: Their standard errors.
          additionalProperties:
            type:
            - number
            - 'null'
        histogram:
          type: array
          items:
            $ref: '#/components/schemas/SizeBin'
      required:
      - histogram
      - mean
      - mean_at_least
      - median
      - p10
      - p90
      - p99
      - quantile_errors
      - standard_error
      description: Assignments made, reported or not. Null where runs that were cut short leave it
        unknown.
    StandardErrors:
      type: object
      properties:
        verdicts:
          type: object
          additionalProperties:
            type: number
        answers:
          type: object
          additionalProperties:
            type: number
        error_rate:
          type: number
        allocation:
          type: object
          additionalProperties:
            type:
            - number
            - 'null'
        within_budget:
          type:
          - number
          - 'null'
      required:
      - allocation
      - answers
      - error_rate
      - verdicts
      - within_budget
      description: Monte Carlo errors of the fields with these names.
    Simulation:
      type: object
      properties:
        summary:
          type: string
          description: The question, as a sentence.
        seed:
          type: integer
        runs:
          type: integer
          description: Those that began within the time limit. Shares are of these.
        cut_short:
          type: integer
          description: Runs that the cap or the time limit left unfinished.
        observations:
          $ref: '#/components/schemas/SampleSizes'
        verdicts:
          type: object
          description: The share of each. `inconclusive` is the design's maximum or its guard.
          additionalProperties:
            type: number
        answers:
          type: object
          description: The share of runs whose verdict named each arm or move.
          additionalProperties:
            type: number
        error_rate:
          type: number
          description: The share of runs that gave a wrong verdict.
        error_rate_interval:
          type: array
          description: Exact, at 95%. The upper end takes runs cut short as wrong.
          items:
            type: number
        allocation:
          type: object
          description: Each arm's share of all the assignments.
          additionalProperties:
            type: number
        patients:
          type: object
          description: Only for a guarded trial. The mean number given each arm.
          additionalProperties:
            type: number
        toxicities:
          type: object
          description: Only for a guarded trial. The mean number at each arm.
          additionalProperties:
            type: number
        certified:
          type: object
          description: Only for a guarded trial. The share of runs that certified each dose.
          additionalProperties:
            type: number
        safety_stops:
          type: number
          description: Only for a guarded trial. The share of runs in which the lowest dose was
            eliminated.
        closed_arm_stops:
          type: number
          description: Only for a guarded trial. The share that ended because any verdict needed a
            closed dose.
        budget:
          type:
          - integer
          - 'null'
        within_budget:
          type:
          - number
          - 'null'
          description: The probability of a verdict within `budget`. Null if a run was cut short
            sooner.
        standard_errors:
          $ref: '#/components/schemas/StandardErrors'
        characteristic_time:
          type:
          - number
          - 'null'
          description: T*, where it is defined.
        lower_bound:
          type:
          - number
          - 'null'
          description: No sound test has a smaller mean size.
        oracle_weights:
          type:
          - object
          - 'null'
          description: The best allocation if the means were known.
          additionalProperties:
            type: number
        notes:
          type: array
          description: What was cut short or assumed, and whether most runs end only through a
            limit.
          items:
            type: string
      required:
      - allocation
      - answers
      - budget
      - characteristic_time
      - cut_short
      - error_rate
      - error_rate_interval
      - lower_bound
      - notes
      - observations
      - oracle_weights
      - runs
      - seed
      - standard_errors
      - summary
      - verdicts
      - within_budget
    ProtocolRequest:
      type: object
      properties:
        target:
          type: number
          minimum: 0.05
          maximum: 0.6
          description: The toxicity rate to aim for.
        doses:
          type: integer
          minimum: 1
          maximum: 100
          description: How many doses there are.
        patients:
          type: integer
          default: 36
          minimum: 1
          maximum: 500
          description: The rows of the boundary table.
        history:
          type: string
          default: ''
          maxLength: 1000
          description: The cohorts so far, such as `1NNN 2NTN`.
        cohort_sizes:
          type: array
          minItems: 0
          maxItems: 8
          description: The next cohorts, by default two of 3. They may give at most 2,000 paths.
          items:
            type: integer
            minimum: 1
            maximum: 20
      required:
      - doses
      - target
      additionalProperties: false
    DoseBoundary:
      type: object
      properties:
        patients:
          type: integer
        escalate_at_most:
          type: integer
        deescalate_at_least:
          type: integer
        eliminate_at_least:
          type:
          - integer
          - 'null'
          description: Null if no count would.
      required:
      - deescalate_at_least
      - eliminate_at_least
      - escalate_at_most
      - patients
      description: The toxicities among the patients at the current dose that call for each step.
    DosePath:
      type: object
      properties:
        cohorts:
          type: string
          description: Written as a history.
        next_dose:
          type:
          - integer
          - 'null'
          description: Null if the trial stops for safety.
        closed_from:
          type:
          - integer
          - 'null'
          description: The lowest eliminated dose.
        selected_dose:
          type:
          - integer
          - 'null'
          description: If the trial ended here.
      required:
      - closed_from
      - cohorts
      - next_dose
      - selected_dose
      description: Doses are numbered from 1.
    Protocol:
      type: object
      properties:
        escalation_rate:
          type: number
          description: Go up at an observed toxicity rate up to this.
        deescalation_rate:
          type: number
          description: Go down at one over this.
        boundaries:
          type: array
          items:
            $ref: '#/components/schemas/DoseBoundary'
        now:
          description: After the history.
          $ref: '#/components/schemas/DosePath'
        paths:
          type: array
          description: What may follow the history, depth first.
          items:
            $ref: '#/components/schemas/DosePath'
      required:
      - boundaries
      - deescalation_rate
      - escalation_rate
      - now
      - paths
    KeyRequest:
      type: object
      properties:
        name:
          type: string
          description: What logs record. It can never be used again.
          pattern: ^(?!(?:admin|murphy)$)[a-z0-9][a-z0-9._-]{0,63}$
        role:
          type: string
          enum:
          - admin
          - analyst
          - runner
          description: An analyst reads. A runner asks and reports.
        tests:
          type: array
          minItems: 1
          maxItems: 100
          description: Existing tests. Without it, all tests.
          items:
            type: string
            pattern: ^[A-Za-z0-9][A-Za-z0-9._-]{0,127}$
      required:
      - name
      - role
      additionalProperties: false
    NewKey:
      type: object
      properties:
        name:
          type: string
        role:
          type: string
          enum:
          - admin
          - analyst
          - runner
        tests:
          type:
          - array
          - 'null'
          description: Null for all. Deleted tests drop out.
          items:
            type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
        revoked_by:
          type:
          - string
          - 'null'
        owner:
          type: string
          description: The key that created or last confirmed it.
        suspension:
          type:
          - string
          - 'null'
          enum:
          - owner_revoked
          - restored
          - null
          description: Why it is rejected until an admin confirms it.
        secret:
          type: string
          description: The bearer token. It is not shown again.
      required:
      - created_at
      - created_by
      - name
      - owner
      - revoked_at
      - revoked_by
      - role
      - secret
      - suspension
      - tests
    Key:
      type: object
      properties:
        name:
          type: string
        role:
          type: string
          enum:
          - admin
          - analyst
          - runner
        tests:
          type:
          - array
          - 'null'
          description: Null for all. Deleted tests drop out.
          items:
            type: string
        created_at:
          type: string
          format: date-time
        created_by:
          type: string
        revoked_at:
          type:
          - string
          - 'null'
          format: date-time
        revoked_by:
          type:
          - string
          - 'null'
        owner:
          type: string
          description: The key that created or last confirmed it.
        suspension:
          type:
          - string
          - 'null'
          enum:
          - owner_revoked
          - restored
          - null
          description: Why it is rejected until an admin confirms it.
      required:
      - created_at
      - created_by
      - name
      - owner
      - revoked_at
      - revoked_by
      - role
      - suspension
      - tests
    KeyPage:
      type: object
      properties:
        next_cursor:
          type:
          - integer
          - 'null'
          description: Null on the last page.
        keys:
          type: array
          items:
            $ref: '#/components/schemas/Key'
      required:
      - keys
      - next_cursor
    Health:
      type: object
      properties:
        status:
          type: string
          enum:
          - ok
      required:
      - status
  responses:
    Problem401:
      description: The key is missing, wrong or revoked.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Unauthorized
            status: 401
            detail: The key is missing, wrong or revoked.
            errors: []
    Problem403:
      description: The key's role or tests do not allow this, or the test is blinded.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Forbidden
            status: 403
            detail: The key's role or tests do not allow this, or the test is blinded.
            errors: []
    Problem404:
      description: There is no such test, assignment or unit.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Not Found
            status: 404
            detail: There is no such test, assignment or unit.
            errors: []
    Problem409:
      description: The request contradicts what is stored. Nothing changed.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Conflict
            status: 409
            detail: The request contradicts what is stored. Nothing changed.
            errors: []
    Problem413:
      description: The body is too large.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Content Too Large
            status: 413
            detail: The body is too large.
            errors: []
    Problem422:
      description: The request is not valid. Nothing changed.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Unprocessable Content
            status: 422
            detail: The request is not valid. Nothing changed.
            errors: []
    Problem503:
      description: The service is busy or its database is down. Retry after `Retry-After` seconds.
      content:
        application/problem+json:
          schema:
            $ref: '#/components/schemas/Problem'
          example:
            type: about:blank
            title: Service Unavailable
            status: 503
            detail: The service is busy or its database is down. Retry after `Retry-After` seconds.
            errors: []
  securitySchemes:
    key:
      type: http
      scheme: bearer
