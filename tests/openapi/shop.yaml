openapi: 3.0.3
info: {title: Shop floor, version: "1"}
servers:
  - url: "https://{plant}.example.com/v1"
    variables: {plant: {default: mes}}
security: [{key: []}]
paths:
  /orders:
    get:
      operationId: listOrders
      summary: Lists orders
      tags: [orders]
      parameters:
        - {name: "page[size]", in: query, schema: {type: integer, minimum: 1, default: 20}}
        - {name: X-API-Key, in: header, required: true, schema: {type: string}}
    post:
      operationId: createOrders
      tags: [orders]
      requestBody:
        required: true
        content:
          application/json:
            schema: {type: array, items: {$ref: "#/components/schemas/Order"}}
  /orders/{id}:
    parameters: [{$ref: "#/components/parameters/Id"}]
    patch:
      operationId: changeOrder
      summary: Changes an order
      tags: [orders]
      requestBody:
        content:
          application/json:
            schema:
              allOf:
                - $ref: "#/components/schemas/Order"
                - properties: {line: {type: string, enum: [1, 007, NO], default: NO, nullable: true}}
  /assemblies:
    post:
      operationId: createAssembly
      requestBody:
        content: {application/json: {schema: {$ref: "#/components/schemas/Part"}}}
  /drawings:
    post:
      requestBody:
        content: {multipart/form-data: {}}
components:
  parameters:
    Id: {name: id, in: path, required: true, schema: {type: string}}
  schemas:
    Order:
      type: object
      required: [id, created]
      properties:
        id: {type: integer}
        created: {type: string, format: date-time, readOnly: true}
    Part:
      type: object
      required: [name]
      properties:
        name: {type: string}
        parts: {type: array, items: {$ref: "#/components/schemas/Part"}}
  securitySchemes:
    key: {type: apiKey, in: header, name: X-API-Key}
