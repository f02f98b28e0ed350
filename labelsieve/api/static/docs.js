// Left to itself, Swagger UI sends the document to an outside validator.
SwaggerUIBundle({ url: "/openapi.json", dom_id: "#docs", deepLinking: true, validatorUrl: null });
