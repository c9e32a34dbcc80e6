°
ˆu
.
Identity

input"T
output"T"	
Ttype
C
Placeholder
output"dtype"
dtypetype"
shapeshape:"serve*2.19.18¯
d
xPlaceholder*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ*
dtype0*
shape:ÿÿÿÿÿÿÿÿÿ
B
yIdentityx*
T0*'
_output_shapes
:ÿÿÿÿÿÿÿÿÿ"Ñ*q
serving_default^

xÿÿÿÿÿÿÿÿÿ
x:0
yÿÿÿÿÿÿÿÿÿ
y:0tensorflow/serving/predict