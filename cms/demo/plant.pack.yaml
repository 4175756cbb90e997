# The demo plant. A name after a dollar sign stands for the port of that simulator.
pack: 1
applications:
  - code: MES
    name: Manufacturing execution
    description: Runs work orders on the plant's three lines.
    connections:
      - {code: api, kind: http, url: "http://127.0.0.1:$web/mes", timeout_seconds: 10}
    interfaces:
      - code: ORDERS
        description: Work orders and their progress.
        deliveries:
          - code: CREATE_ORDER
            mode: sync
            connection: api
            operation: {method: POST, path: /orders}
            ordering: key
            ordering_key: input.order
            ordering_group: orders
            parameters:
              - {alias: order, type: string, required: true, description: "Work order number, such as WO-1002."}
              - {alias: quantity, type: integer, required: true, min: 1, max: 10000, description: Units to make.}
              - {alias: line, type: string, values: [L1, L2, L3], default: L1}
            business_errors:
              - {when: response.body.accepted == false, message: response.body.reason}
            tool: {name: create_order, description: Opens a work order and returns the reply of the MES.}
          - code: REPORT_PROGRESS
            mode: async
            connection: api
            operation: {method: POST, path: "/orders/{order}/progress"}
            ordering: key
            ordering_key: input.order
            ordering_group: orders
            idempotent: true
            parameters:
              - {alias: order, type: string, required: true, description: Work order number.}
              - {alias: produced, type: integer, required: true, min: 0, description: Units finished so far.}
            tool: {name: report_progress, description: Queues the count of a work order's finished units.}
        collectors:
          - code: GET_ORDER
            connection: api
            operation: {method: GET, path: "/orders/{order}"}
            parameters:
              - {alias: order, type: string, required: true, description: "Work order number, such as WO-1001."}
            tool: {name: get_order, description: Returns one work order and its progress., return_content: true}

  - code: ERP
    name: Enterprise resource planning
    description: Keeps the plant's stock.
    connections:
      - {code: api, kind: http, url: "http://127.0.0.1:$web/erp", timeout_seconds: 10}
      - {code: db, kind: sql, url: "sqlite:///erp.sqlite3", timeout_seconds: 10}
    interfaces:
      - code: STOCK
        description: Stock and goods movements.
        deliveries:
          - code: POST_RECEIPT
            mode: sync
            connection: api
            operation: {method: POST, path: /receipts}
            equipment_write: true
            parameters:
              - {alias: order, type: string, required: true, description: Work order number.}
              - {alias: quantity, type: decimal, required: true, min: 0, description: Units received.}
            tool:
              name: post_receipt
              description: Posts a goods receipt for a work order, and returns its document number.
              limit_per_minute: 5
        collectors:
          - code: CHECK_STOCK
            connection: db
            operation: {query: "select plant, quantity, unit from stock where material = :material order by plant"}
            parameters:
              - {alias: material, type: string, required: true, description: "RESIN-10, HARDENER-2 or PANEL-400."}
            tool: {name: check_stock, description: Returns a material's stock by plant., return_content: true}

  - code: OVEN
    name: Curing oven
    description: Cures panels. Its PLC speaks Modbus TCP.
    connections:
      - {code: plc, kind: modbus, url: "tcp://127.0.0.1:$oven", timeout_seconds: 10}
    interfaces:
      - code: CONTROL
        description: The oven's temperature and setpoint.
        deliveries:
          - code: SET_TEMPERATURE
            mode: async
            connection: plc
            operation:
              points:
                - {name: celsius, table: holding, address: 100, type: int16, scale: 0.1, max_step: 50}
              preconditions:
                - {name: remote, table: coil, address: 0, equals: true}
            requires_approval: true
            parameters:
              - {alias: celsius, type: number, required: true, min: 20, max: 250, description: The new setpoint.}
            tool:
              name: set_temperature
              description: Asks to change the oven's setpoint, by at most 50 degrees. A person must approve it.
              limit_per_minute: 5
        collectors:
          - code: READ_TEMPERATURE
            connection: plc
            operation:
              points:
                - {name: actual, table: input, address: 0, type: int16, scale: 0.1}
                - {name: setpoint, table: holding, address: 100, type: int16, scale: 0.1}
              pick: only
            parameters:
              - {alias: only, type: string, values: [actual, setpoint], description: Leave it out for both.}
            tool:
              name: read_temperature
              description: Returns the oven's actual temperature and its setpoint, in degrees Celsius.
              return_content: true

  - code: TANK
    name: Resin tank
    description: Feeds resin to the lines. Its PLC speaks OPC UA.
    connections:
      - {code: plc, kind: opcua, url: "opc.tcp://127.0.0.1:$tank"}
    interfaces:
      - code: LEVEL
        description: The tank's level and its target.
        deliveries:
          - code: SET_LEVEL
            mode: async
            connection: plc
            operation:
              nodes:
                - {name: percent, node: "ns=2;s=Tank.Target", type: Double}
              preconditions:
                - {name: mode, node: "ns=2;s=Tank.Mode", equals: Remote}
            requires_approval: true
            parameters:
              - {alias: percent, type: number, required: true, min: 10, max: 90, description: The level to fill or drain to.}
            tool:
              name: set_level
              description: Asks to change the tank's target level. A person must approve it.
              limit_per_minute: 5
        collectors:
          - code: READ_TANK
            connection: plc
            operation:
              nodes:
                - {name: level, node: "ns=2;s=Tank.Level"}
                - {name: target, node: "ns=2;s=Tank.Target"}
                - {name: mode, node: "ns=2;s=Tank.Mode"}
              pick: only
            parameters:
              - {alias: only, type: string, values: [level, target, mode], description: Leave it out for all three.}
            tool:
              name: read_tank
              description: Returns the tank's level and target in percent, and its mode, with quality and time.
              return_content: true
