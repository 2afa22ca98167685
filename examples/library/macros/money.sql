{% macro euros(cents) -%}
  CAST({{ cents }} * 0.01 AS decimal(12, 2))
{%- endmacro %}
