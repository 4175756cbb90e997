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
